#include "base/error.hpp"
#include "jobs/jobs.hpp"
#include "jobs/rows.hpp"
#include "jobs/splits.hpp"
#include "jobs/tables.hpp"
#include "jobs/target.hpp"

namespace foldboost {

Table build_features(Context& context, Source rows, const DataOptions& data, const FoldOptions& folds) {
  const FoldOptions options = resolve_split(folds, data.time, false);
  const std::vector<Names> keys = join_keys(data.on, rows.joins.size(), data.id);
  Table result = on_host(context, join_all(context, std::move(rows), keys, role_names(data, folds)));
  if (result.rows() == 0) throw InputError("{} has no rows", result.source);

  Table table = result;
  check_roles(context, table, data);
  if (data.target.empty()) {
    context.note("no column was treated as a label: with no --target, an aggregate of one would see each row's own");
  } else {
    set_column(table, target_for_features(table.at(data.target), data.positive));
  }

  const features::Program program(data.features, table, {data.target, data.time}, data.features_source);
  features::Engine engine(program, table, context.compute());
  features::Fold fold{all_rows(table.rows())};
  const Splitter splitter = make_splitter(options, table, data.time, table.rows(), program, &engine);
  if (program.needs_inner_folds()) fold = with_inner_folds(splitter, fold.train);
  context.progress({.stage = "features"});
  for (const Column& column : engine.fit(fold, false).columns)
    result.columns.push_back(context.backend().download(column));
  context.lap("features");
  return result;
}

}  // namespace foldboost
