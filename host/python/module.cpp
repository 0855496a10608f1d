#include "base/error.hpp"
#include "python/bindings.hpp"

namespace foldboost::python {

void check_signals() {
  const nb::gil_scoped_acquire acquired;
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
}

}  // namespace foldboost::python

NB_MODULE(_native, module) {  // NOLINT(performance-unnecessary-value-param): the macro declares it.
  using namespace foldboost::python;
  nb::set_leak_warnings(false);
  const nb::exception<foldboost::InputError> input_error(module, "InputError", PyExc_ValueError);
  module.attr("__version__") = FOLDBOOST_VERSION;
  bind_tables(module);
  bind_forest(module);
  bind_training(module);
  bind_jobs(module);
  bind_sweep(module);
  bind_workflows(module);
}
