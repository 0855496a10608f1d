// Operators, and the functions of one row's values.
#include <algorithm>

#include "base/error.hpp"
#include "features/language/call.hpp"

namespace foldboost::features {
namespace {

NodeIds all_numbers(const Call& call) {
  NodeIds ids;
  for (const Argument argument : call.arguments) ids.push_back(call.numbers(argument));
  return ids;
}

/// Values that are all numbers or all text, apart from missing(), which is either.
std::pair<NodeIds, Type> alike(const Call& call, std::span<const Argument> arguments) {
  NodeIds ids;
  std::optional<Type> type;
  for (const Argument argument : arguments) {
    ids.push_back(call.nodes.cells(argument.node));
    const Node& node = call.nodes[ids.back()];
    if (node.step == Step::kNothing) continue;
    if (type.value_or(node.type) != node.type)
      call.line.fail(argument.at, fmt::format("'{}' cannot mix text and numbers", call.name));
    type = node.type;
  }
  return {ids, type.value_or(Type::kNumber)};
}

template <Op kOp>
NodeId numeric(const Call& call) {
  return call.nodes.row(kOp, all_numbers(call));
}

template <Op kOp>
NodeId calendar(const Call& call) {
  return call.nodes.row(kOp, {call.nodes.seconds(call.nodes.cells(call.arguments[0].node))});
}

template <Op kOp, bool kSwapped = false>
NodeId comparison(const Call& call) {
  NodeIds sides = alike(call, call.arguments).first;
  if (kSwapped) std::ranges::reverse(sides);
  return call.nodes.row(kOp, sides);
}

template <Statistic kStatistic>
NodeId across(const Call& call) {
  return call.nodes.add({.step = Step::kAcross, .arguments = all_numbers(call), .statistic = kStatistic});
}

NodeId row_missing(const Call& call) {
  NodeIds ids;
  for (const Argument argument : call.arguments) ids.push_back(argument.node);
  const NodeId present = call.nodes.add({.step = Step::kAcross, .arguments = ids, .statistic = Statistic::kCount});
  return call.nodes.row(Op::kSubtract, {call.nodes.number(static_cast<long double>(ids.size())), present});
}

NodeId minus(const Call& call) {
  const NodeIds ids = all_numbers(call);
  if (ids.size() == 2) return call.nodes.row(Op::kSubtract, ids);
  if (call.nodes[ids[0]].step == Step::kNumber) return call.nodes.number(0 - call.constant(call.arguments[0]));
  return call.nodes.row(Op::kSubtract, {call.nodes.number(0), ids[0]});
}

NodeId round(const Call& call) {
  constexpr int kMostDigits = 18;
  Builder& nodes = call.nodes;
  const NodeId value = call.numbers(call.arguments[0]);
  const auto given = call.either(1, "digits");
  const long double digits = given ? call.whole_constant(*given, -kMostDigits) : 0;
  if (digits == 0) return nodes.row(Op::kRound, {value});
  if (digits > kMostDigits) call.line.fail(given->at, fmt::format("this must be at most {}", kMostDigits));
  int64_t power = 1;
  for (int i = 0; i < std::abs(digits); ++i) power *= 10;
  const NodeId scale = nodes.number(static_cast<long double>(power));
  const NodeId whole = nodes.row(Op::kRound, {nodes.row(digits > 0 ? Op::kMultiply : Op::kDivide, {value, scale})});
  return nodes.row(digits > 0 ? Op::kDivide : Op::kMultiply, {whole, scale});
}

NodeId missing(const Call& call) {
  return call.arguments.empty() ? call.nodes.number(kMissing)
                                : call.nodes.row(Op::kIsMissing, {call.arguments[0].node});
}

NodeId coalesce(const Call& call) {
  const auto [ids, type] = alike(call, call.arguments);
  NodeId result = ids.front();
  for (const NodeId next : std::span(ids).subspan(1)) result = call.nodes.row(Op::kCoalesce, {result, next}, type);
  return result;
}

NodeId bucket(const Call& call) {
  const NodeId value = call.numbers(call.arguments[0]);
  std::optional<NodeId> result;
  for (size_t i = 1; i < call.arguments.size(); ++i) {
    const Argument edge = call.arguments[i];
    if (call.constant(edge) <= (i == 1 ? -kInfinity : call.constant(call.arguments[i - 1]))) {
      call.line.fail(edge.at, "each edge must be above the one before it");
    }
    const NodeId reached = call.nodes.row(Op::kAtMost, {edge.node, value});
    result = result ? call.nodes.row(Op::kAdd, {*result, reached}) : reached;
  }
  return result.value_or(value);
}

}  // namespace

NodeId choose(const Call& call, std::span<const Argument> arguments) {
  const size_t cases = arguments.size() / 2;
  std::vector<Argument> values;
  values.reserve(cases + 1);
  for (size_t i = 0; i < cases; ++i) values.push_back(arguments[2 * i + 1]);
  values.push_back(arguments.size() % 2 == 1 ? arguments.back() : Argument{call.nodes.number(kMissing)});
  const auto [ids, type] = alike(call, values);
  NodeId result = ids.back();
  for (size_t i = cases; i-- > 0;) {
    result = call.nodes.row(Op::kIf, {call.nodes.truth(call.numbers(arguments[2 * i])), ids[i], result}, type);
  }
  return result;
}

Functions row_functions() {
  const auto unary = [](NodeId (*build)(const Call&)) { return Function{1, 1, {}, build}; };
  const auto binary = [](NodeId (*build)(const Call&)) { return Function{2, 2, {}, build}; };
  const auto many = [](NodeId (*build)(const Call&)) { return Function{1, kAny, {}, build}; };
  return {
      {"+", binary(numeric<Op::kAdd>)},
      {"-", {1, 2, {}, minus}},
      {"*", binary(numeric<Op::kMultiply>)},
      {"/", binary(numeric<Op::kDivide>)},
      {"//", binary(numeric<Op::kFloorDivide>)},
      {"%", binary(numeric<Op::kModulo>)},
      {"==", binary(comparison<Op::kEqual>)},
      {"!=", binary(comparison<Op::kUnequal>)},
      {"<", binary(comparison<Op::kLess>)},
      {"<=", binary(comparison<Op::kAtMost>)},
      {">", binary(comparison<Op::kLess, true>)},
      {">=", binary(comparison<Op::kAtMost, true>)},
      {"and", binary(numeric<Op::kAnd>)},
      {"or", binary(numeric<Op::kOr>)},
      {"not", unary(numeric<Op::kNot>)},
      {"if", {2, kAny, {}, [](const Call& call) { return choose(call, call.arguments); }}},
      {"floor", unary(numeric<Op::kFloor>)},
      {"ceil", unary(numeric<Op::kCeil>)},
      {"round", {1, 2, {"digits"}, round}},
      {"abs", unary(numeric<Op::kAbs>)},
      {"sqrt", unary(numeric<Op::kSqrt>)},
      {"log", unary(numeric<Op::kLog>)},
      {"log1p", unary(numeric<Op::kLog1p>)},
      {"clip", {3, 3, {}, numeric<Op::kClip>}},
      {"missing", {0, 1, {}, missing}},
      {"coalesce", many(coalesce)},
      {"bucket", {2, kAny, {}, bucket}},
      {"year", unary(calendar<Op::kYear>)},
      {"quarter", unary(calendar<Op::kQuarter>)},
      {"month", unary(calendar<Op::kMonth>)},
      {"week", unary(calendar<Op::kWeek>)},
      {"day", unary(calendar<Op::kDay>)},
      {"day_of_year", unary(calendar<Op::kDayOfYear>)},
      {"weekday", unary(calendar<Op::kWeekday>)},
      {"hour", unary(calendar<Op::kHour>)},
      {"minute", unary(calendar<Op::kMinute>)},
      {"second", unary(calendar<Op::kSecond>)},
      {"row_sum", many(across<Statistic::kSum>)},
      {"row_mean", many(across<Statistic::kMean>)},
      {"row_min", many(across<Statistic::kMin>)},
      {"row_max", many(across<Statistic::kMax>)},
      {"row_std", many(across<Statistic::kStd>)},
      {"row_missing", many(row_missing)},
  };
}

}  // namespace foldboost::features
