// A compiled program: steps that each use earlier ones. Equal steps are one node, so a key, a timeline or a window is
// built once however many features use it.
#pragma once

#include <compare>
#include <map>
#include <string>
#include <vector>

#include "features/compute/statistics.hpp"
#include "features/features.hpp"

namespace foldboost::features {

using NodeId = uint32_t;
using NodeIds = std::vector<NodeId>;

/// Each comment lists a step's arguments, and after a semicolon its constants.
enum class Step : uint8_t {
  kColumn,        // ; name
  kNumber,        // ; number
  kWord,          // ; word
  kNothing,       // All missing.
  kRow,           // operands
  kAcross,        // columns
  kText,          // text; see TextOp
  kKey,           // parts
  kKeyText,       // key, its parts
  kSeen,          // key, its parts unless it is of pairs. The key's groups, with only the rows that the scope sees.
  kAggregate,     // seen, values, and for a mode the seen pairs
  kTrainingOnly,  // values. Missing outside the training rows.
  kTimeline,      // key, time
  kWindows,       // timeline, time; width, delay
  kBlocks,        // timeline, time; width
  kPast,          // timeline, windows, values, and the blocks or for a tally the pairs' timeline
  kRowsBack,      // timeline, windows; steps
  kPeriodRows,    // timeline, time, the period wanted, the key's parts with the period last; delay
  kLag,           // values, the rows to take them from
};

enum class TextOp : uint8_t {
  kSplit,     // separator, index
  kLower,     //
  kExtract,   // pattern, group
  kContains,  // word
  kMap,       // the words to replace, their replacements (words or numbers), and perhaps one for all others
  kNumber,    //
  kDate,      // formats
};

enum class Scope : uint8_t { kTrain, kPast, kAll, kInnerFolds };
enum class Type : uint8_t { kNumber, kText, kKey };

/// Whose labels a row's value can depend on.
enum class Labels : uint8_t { kNone, kEarlierRows, kOtherFolds, kOwn };

struct Node {
  Step step = Step::kNothing;
  Type type = Type::kNumber;
  NodeIds arguments;
  Op op = Op::kEqual;
  Statistic statistic = Statistic::kCount;
  TextOp text_op = TextOp::kSplit;
  Scope scope = Scope::kAll;
  std::vector<long double> numbers;  // Never NaN.
  std::vector<std::string> words;

  // These follow from the rest.
  Labels labels = Labels::kNone;
  bool per_fold = false;

  auto operator<=>(const Node&) const = default;

  /// Whether it gives each row a value from earlier rows.
  bool looks_back() const { return step == Step::kPast || step == Step::kLag; }
};

/// Fitting computes aggregates. Applying looks them up in what fitting stored, and so needs only their keys' parts.
enum class Mode : uint8_t { kFit, kApply };

struct Graph {
  std::string text;
  Roles roles;
  std::vector<Field> schema;

  std::vector<Node> nodes;
  std::map<std::string, NodeId, std::less<>> definitions;
  std::vector<Field> outputs;
  NodeIds output_nodes;
  std::vector<Field> inputs;

  std::span<const NodeId> needs(NodeId id, Mode mode) const;

  /// The targets and all that they need, in order.
  NodeIds closure(std::span<const NodeId> targets, Mode mode) const;

  /// The raw columns among some nodes.
  std::vector<Field> columns_among(std::span<const NodeId> ids) const;
};

}  // namespace foldboost::features
