// What a back end does: bin, train a batch of fits, and predict. It schedules work and moves memory; the formulas are
// in core/, so every back end gives the same bytes. Columns may be on the host or on the back end's own device.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "data/column.hpp"
#include "model/forest.hpp"
#include "train/params.hpp"

namespace foldboost {

class Trainer;
struct FitPlan;

/// Some rows of some columns.
struct RowSet {
  std::vector<Column> columns;
  Rows rows;
};

/// Rows to bin together. The first set is trained on and gives the cuts; the others are only scored. Every set has
/// the same columns in the same order, and a text column has the same dictionary in each (see recode()).
struct BinRequest {
  std::vector<RowSet> sets;
  std::vector<bool> categorical;  // For each column; true for every text column.
  BinSettings settings;
};

/// The bins of one request, held where the back end trains. Any number of fits may share them.
struct BinnedData {
  BinnedData() = default;
  BinnedData(const BinnedData&) = delete;
  BinnedData& operator=(const BinnedData&) = delete;
  virtual ~BinnedData() = default;

  struct ColumnCuts {
    std::string name;
    bool categorical = false;
    std::shared_ptr<const Dictionary> dictionary;
    std::vector<double> cuts;  // See core/bins.hpp. The column has cuts.size() + 1 bins.
    bool has_missing = false;  // Whether any value of the sample was missing.

    /// Whether a split could ever part its rows. Trees sample among the usable columns.
    bool usable() const { return cuts.size() + (has_missing || categorical ? 1 : 0) > 1; }
  };

  std::vector<ColumnCuts> columns;
  std::vector<uint32_t> set_rows;
};

/// The size of one fit, for deciding how many to train at once.
struct FitShape {
  size_t rows = 0;  // In all sets.
  size_t columns = 0;
  int num_class = 1;
  int num_leaves = 31;
};

class Backend {
 public:
  Backend() = default;
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  virtual ~Backend() = default;

  /// For people: "cpu (8 threads, avx2)" or "cuda:0 (NVIDIA H100)".
  virtual std::string description() const = 0;

  /// kHost, or the GPU's number.
  virtual int device() const = 0;

  /// The column where this back end reads it fastest. Worth calling once for a column that several calls will use.
  virtual Column upload(const Column& column) = 0;

  /// The column in host memory.
  virtual Column download(const Column& column) = 0;

  /// How many fits of this size, each with bins of its own, should be in one batch; at least 1.
  virtual size_t fits_at_once(const FitShape& shape) const = 0;

  virtual std::vector<std::shared_ptr<const BinnedData>> bin(std::span<const BinRequest> requests) = 0;

  /// Callers use train/batch.hpp, which makes the plans and keeps them alive.
  virtual std::unique_ptr<Trainer> start(std::span<const FitPlan> plans) = 0;

  /// Raw scores, [row][output]. The set has one column for each of the forest's inputs, in order. A text column may
  /// have any dictionary: it is matched with the input's words.
  virtual std::vector<double> predict(const Forest& forest, const RowSet& set) = 0;
};

}  // namespace foldboost
