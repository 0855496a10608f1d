// A teacher is an earlier run whose predictions choose extra rows, and label test rows, for a later run to train on.
// Fold k asks the teacher's fold k alone: every other fold of it learnt from the labels that fold k is scored on.
#pragma once

#include "jobs/rows.hpp"
#include "jobs/run.hpp"
#include "jobs/task.hpp"

namespace foldboost {

/// Takes the extra rows that are not chosen out of the task's folds, and fills in its pseudo-labels. `rows` are those
/// that the task was made from. An InputError if the teacher's rows or folds are not the task's.
void follow_teacher(Context& context, Task& task, const Run& teacher, const JobRows& rows);

}  // namespace foldboost
