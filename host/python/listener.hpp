#pragma once

#include <nanobind/stl/function.h>

#include "jobs/context.hpp"
#include "python/bindings.hpp"

namespace foldboost::python {

/// Python's side of a Context.
struct Listener {
  std::function<void(const std::string&)> note;
  std::function<void(JobProgress)> progress;
};

/// Returns job(context), without the GIL.
template <class Job>
auto in_context(const ParamList& params, const Listener& listener, const Job& job) {
  return unlocked(0, [&] {
    Context context(params);
    context.note = std::cref(listener.note);
    context.progress = [&](const JobProgress& state) {
      check_signals();
      listener.progress(state);
    };
    return job(context);
  });
}

}  // namespace foldboost::python
