#include "cpu/backend.hpp"
#include "cuda/backend.hpp"
#include "tests/features/cases.hpp"

namespace foldboost::features {
namespace {

void expect_as_on_cpu(const std::string& text, size_t rows, uint64_t seed) {
  constexpr size_t kFolds[] = {0};
  const Table table = payments(rows, seed);
  const Program program(text, table, kRoles);
  Fold fold = fold_where(rows, [](uint32_t row) { return row % 4 != 2; });
  if (seed % 2 == 0) fold = in_time_order(fold);
  const auto backend = make_cuda_backend(0, *make_cpu_backend());
  const auto gpu = cuda_compute(*backend);
  const auto on_host = [&](std::vector<Column> columns) {
    for (Column& column : columns) {
      EXPECT_EQ(column.device, 0) << column.name;
      column = backend->download(column);
    }
    return columns;
  };

  Engine cpu_engine(program, table, cpu_compute());
  Engine gpu_engine(program, table, gpu);
  const FoldFeatures expected = cpu_engine.fit(fold);
  const FoldFeatures actual = gpu_engine.fit(fold);
  expect_same(on_host(actual.columns), expected.columns);
  const Fitted fitted = gpu_engine.fitted({&actual.state, 1}, {});
  EXPECT_TRUE(fitted.to_bytes() == cpu_engine.fitted({&expected.state, 1}, {}).to_bytes());

  const Table later = payments(rows / 3, seed + 1);
  expect_same(on_host(fitted.apply(later, kFolds, gpu).front()), fitted.apply(later, kFolds, cpu_compute()).front());
}

TEST(SameBytes, SmallTable) { expect_as_on_cpu(whole_program(), 150, 1); }

TEST(SameBytes, OneRow) { expect_as_on_cpu(whole_program(), 1, 3); }

TEST(SameBytes, LongGroups) { expect_as_on_cpu(whole_program(), 6000, 2); }

TEST(SameBytes, SmallFeaturesAreBinnedWhereTheyLie) {
  constexpr size_t kRows = 300;
  const Table table = payments(kRows, 4);
  const Program program("a = mean(amount, by=card)\nb = nunique(id, by=card)\nc = key(card, shop)", table, kRoles);
  const auto backend = make_cuda_backend(0, *make_cpu_backend());
  const auto bins_from = [&](const std::shared_ptr<Compute>& compute) {
    const BinRequest request{{{Engine(program, table, compute).fit({all_rows(kRows)}).columns, all_rows(kRows)}},
                             {false, false, true}};
    return backend->bin({&request, 1}).front();
  };
  const auto actual = bins_from(cuda_compute(*backend));
  const auto expected = bins_from(cpu_compute());
  for (size_t i = 0; i < expected->columns.size(); ++i) EXPECT_EQ(actual->columns[i].cuts, expected->columns[i].cuts);
  EXPECT_FALSE(expected->columns.front().cuts.empty());
}

}  // namespace
}  // namespace foldboost::features
