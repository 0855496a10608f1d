#include "cli/console.hpp"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cmath>
#include <cstdio>

namespace foldboost::cli {
namespace {

using namespace std::chrono_literals;

constexpr size_t kBarWidth = 20;
constexpr size_t kUsualColumns = 80;
constexpr auto kTerminalPause = 100ms;
constexpr auto kLogPause = 10s;
constexpr const char* kClearLine = "\r\x1b[K";

/// A closed or full stderr is no reason to lose a run, so failures are ignored.
void print_error_stream(const std::string& text) { static_cast<void>(std::fputs(text.c_str(), stderr)); }

size_t terminal_columns() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : kUsualColumns;
}

std::string folds_in_hand(const JobProgress& progress) {
  if (progress.folds == 1) return "";
  if (progress.end_fold - progress.first_fold == 1)
    return fmt::format("fold {}/{}  ", progress.end_fold, progress.folds);
  return fmt::format("folds {}-{}/{}  ", progress.first_fold + 1, progress.end_fold, progress.folds);
}

}  // namespace

void print_note(const std::string& message) { print_error_stream(message + "\n"); }

void announce(Context& context) {
  context.note = print_note;
  print_note("device: " + context.backend().description());
}

ProgressBar::ProgressBar(Context& context) : context_(context), on_terminal_(isatty(STDERR_FILENO) != 0) {
  if (context.verbosity() > 0) context.progress = [this](const JobProgress& progress) { show(progress); };
}

ProgressBar::~ProgressBar() {
  context_.progress = [](const JobProgress& /*progress*/) {};
  if (on_terminal_ && last_shown_) static_cast<void>(std::fputs(kClearLine, stderr));
}

void ProgressBar::show(const JobProgress& progress) {
  const Clock::time_point now = Clock::now();
  if (progress.stage != "train") return;
  if (progress.round == 0) {  // The time left follows from the pace of training, not of what came before it.
    if (!last_shown_) start_ = now;
    return;
  }
  if (last_shown_ && now - *last_shown_ < (on_terminal_ ? kTerminalPause : kLogPause)) return;
  last_shown_ = now;

  std::string line =
      fmt::format("{:3.0f}%  {}round {}", std::floor(100 * progress.fraction), folds_in_hand(progress), progress.round);
  if (progress.score) line += fmt::format("  {} {:#.5g}", progress.metric, *progress.score);
  line += time_left(progress.fraction);
  if (!on_terminal_) return print_note(line);

  const auto filled = static_cast<size_t>(progress.fraction * kBarWidth);
  line = fmt::format("[{:<{}}] {}", std::string(filled, '#'), kBarWidth, line);
  print_error_stream(kClearLine + line.substr(0, terminal_columns() - 1));
}

std::string ProgressBar::time_left(double fraction) const {
  if (fraction <= 0) return "";
  const double spent = std::chrono::duration<double>(Clock::now() - start_).count();
  const int64_t seconds = std::llround(spent * (1 - fraction) / fraction);
  if (seconds < 3600) return fmt::format("  {}:{:02} left", seconds / 60, seconds % 60);
  return fmt::format("  {}:{:02}:{:02} left", seconds / 3600, seconds / 60 % 60, seconds % 60);
}

void print_scores(const Run& run) {
  if (run.fold_scores.empty()) {
    return fmt::print("trained {} rounds on {} rows\n", run.best_iterations.front(), run.train_rows.front());
  }
  fmt::print("{:>6} {:>11} {:>11} {:>7}  {}\n", "fold", "trained on", "scored on", "rounds", run.metric);
  for (size_t k = 0; k < run.fold_scores.size(); ++k) {
    fmt::print("{:>6} {:>11} {:>11} {:>7}  {:#.6g}\n", run.model.folds[k].number, run.train_rows[k], run.valid_rows[k],
               run.best_iterations[k], run.fold_scores[k]);
  }
  if (run.fold_scores.size() == 1) return;
  fmt::print("{:>6} {:>31}  {:#.6g} (std {:.3g})\n", "mean", "", run.mean, run.deviation);
  fmt::print("{:>6} {:>31}  {:#.6g}\n", "pooled", "", run.oof_score);
}

}  // namespace foldboost::cli
