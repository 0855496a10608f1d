// Keys, aggregates and lags: the functions that let a row see others. The rules that keep labels from leaking are here.
#include "base/error.hpp"
#include "features/language/call.hpp"

namespace foldboost::features {
namespace {

/// A value made from labels may not pass from row to row again: another row's value holds this row's label. The
/// exception is from earlier rows to later ones.
void refuse_second_hand_labels(const Call& call, Argument argument) {
  if (call.nodes[argument.node].labels == Labels::kNone) return;
  const bool earlier_only = call.scope == Scope::kPast;
  std::vector<bool> reached(argument.node + 1);
  reached.back() = true;
  for (NodeId id = argument.node + 1; id-- > 0;) {
    const Node& node = call.nodes[id];
    if (!reached[id] || node.labels == Labels::kNone) continue;
    if (node.labels == Labels::kOtherFolds || (node.labels == Labels::kEarlierRows && !earlier_only)) {
      call.line.fail(
          argument.at,
          "this is built from an aggregate of the target, so through other rows it would give a row its own label");
    }
    if (node.labels != Labels::kOwn) continue;
    for (const NodeId source : node.arguments) reached[source] = true;
  }
}

/// For what says which rows belong together.
NodeId grouping(const Call& call, Argument argument) {
  if (call.nodes[argument.node].labels == Labels::kOwn)
    call.line.fail(argument.at, "rows cannot be grouped by the target");
  refuse_second_hand_labels(call, argument);
  return argument.node;
}

NodeId key_of(const Call& call) {
  const auto by = call.option("by");
  return call.nodes.key(by ? NodeIds{grouping(call, *by)} : NodeIds{});
}

bool reads_target(const Call& call, NodeId values) { return call.nodes[values].labels == Labels::kOwn; }

void check_argument(const Call& call, Argument argument) {
  refuse_second_hand_labels(call, argument);
  if (!reads_target(call, argument.node)) return;
  if (call.scope == Scope::kAll) {
    call.line.fail(argument.at, "scope all may not read the target; add scope=train");
  } else if (call.scope == Scope::kPast && !call.option("delay")) {
    call.line.fail(argument.at, "looking back at the target needs delay=, the time that a label takes to become known");
  }
}

long double amount(const Call& call, std::string_view name, long double otherwise) {
  const auto given = call.option(name);
  if (!given) return otherwise;
  if (name != "smooth" && call.scope != Scope::kPast)
    call.line.fail(given->at, fmt::format("{}= needs scope=past", name));
  const long double value = call.constant(*given);
  if (value < 0 || std::isinf(value))
    call.line.fail(given->at, fmt::format("{}= must be finite and not negative", name));
  if (value == 0 && name == "window") call.line.fail(given->at, "window= must be above 0");
  return value;
}

NodeId time_of(const Call& call) {
  const auto time = call.nodes.time();
  if (!time) call.fail("looking back needs a time column; name one with --time");
  if (reads_target(call, *time)) call.fail("the time column cannot be the target");
  return *time;
}

NodeId timeline_of(const Call& call, NodeId key, NodeId time) {
  return call.nodes.add({.step = Step::kTimeline, .arguments = {key, time}});
}

NodeId windows_of(const Call& call, NodeId timeline) {
  return call.nodes.add({.step = Step::kWindows,
                         .arguments = {timeline, time_of(call)},
                         .numbers = {amount(call, "window", kInfinity), amount(call, "delay", 0)}});
}

/// What later rows may see of some values.
NodeId visible(const Call& call, NodeId values) {
  if (!reads_target(call, values)) return values;
  return call.nodes.add({.step = Step::kTrainingOnly, .type = call.nodes[values].type, .arguments = {values}});
}

NodeId pairs_of(const Call& call, NodeId key, NodeId values) {
  return call.nodes.add({.step = Step::kKey, .type = Type::kKey, .arguments = {key, values}});
}

NodeId past_statistic(const Call& call, Node node, NodeId key, NodeId values) {
  const NodeId time = time_of(call);
  const NodeId timeline = timeline_of(call, key, time);
  node.step = Step::kPast;
  values = visible(call, values);
  node.arguments = {timeline, windows_of(call, timeline), values, timeline};
  if (is_tally(node.statistic)) {
    node.arguments.back() = timeline_of(call, pairs_of(call, key, values), time);
  } else if (call.option("window")) {
    node.arguments.back() =
        call.nodes.add({.step = Step::kBlocks, .arguments = {timeline, time}, .numbers = {amount(call, "window", 0)}});
  }
  return call.nodes.add(node);
}

NodeId statistic_of(const Call& call, Statistic statistic, NodeId key, NodeId values) {
  Node node{.step = Step::kAggregate, .statistic = statistic};
  if (is_extreme(statistic) || statistic == Statistic::kMode) node.type = call.nodes[values].type;
  if (call.scope == Scope::kPast) return past_statistic(call, node, key, values);
  for (const char* name : {"window", "delay"}) amount(call, name, 0);
  const Scope scope = reads_target(call, values) ? Scope::kInnerFolds : call.scope;
  node.arguments = {call.nodes.add({.step = Step::kSeen, .arguments = call.nodes.with_parts(key), .scope = scope}),
                    values};
  if (statistic == Statistic::kMode) {
    node.arguments.push_back(
        call.nodes.add({.step = Step::kSeen, .arguments = {pairs_of(call, key, values)}, .scope = scope}));
  }
  return call.nodes.add(node);
}

template <Statistic kStatistic>
NodeId aggregate(const Call& call) {
  const Argument argument = call.arguments.empty() ? Argument{call.nodes.number(1)} : call.arguments[0];
  check_argument(call, argument);
  NodeId values = argument.node;
  if (is_extreme(kStatistic) || kStatistic == Statistic::kMode) {
    values = call.nodes.cells(values);
  } else if (kStatistic != Statistic::kCount && kStatistic != Statistic::kDistinct) {
    values = call.numbers(argument);
  }
  return statistic_of(call, kStatistic, key_of(call), values);
}

/// As if each group had `smooth` more rows, with the mean of all the rows that the aggregate sees.
NodeId mean(const Call& call) {
  const long double smooth = amount(call, "smooth", 0);
  if (smooth == 0) return aggregate<Statistic::kMean>(call);
  Builder& nodes = call.nodes;
  const NodeId sum = aggregate<Statistic::kSum>(call);
  const NodeId count = aggregate<Statistic::kCount>(call);
  const NodeId prior = statistic_of(call, Statistic::kMean, nodes.key({}), call.arguments[0].node);
  const NodeId weight = nodes.number(smooth);
  const NodeId total = nodes.row(Op::kAdd, {sum, nodes.row(Op::kMultiply, {weight, prior})});
  return nodes.row(Op::kDivide, {total, nodes.row(Op::kAdd, {count, weight})});
}

/// frequency(by=k) is the group's share of all rows, and frequency(x, by=k) is the value's share of its group.
NodeId frequency(const Call& call) {
  Builder& nodes = call.nodes;
  NodeId whole = nodes.key({});
  NodeId part = key_of(call);
  if (!call.arguments.empty()) {
    whole = part;
    const NodeId value = grouping(call, call.arguments[0]);
    part = call.option("by") ? nodes.key({whole, value}) : nodes.key({value});
  }
  const NodeId one = nodes.number(1);
  return nodes.row(Op::kDivide, {statistic_of(call, Statistic::kCount, part, one),
                                 statistic_of(call, Statistic::kCount, whole, one)});
}

NodeId period_rows(const Call& call, Argument given) {
  Builder& nodes = call.nodes;
  for (const char* name : {"rows", "window"}) {
    if (const auto other = call.option(name))
      call.line.fail(other->at, fmt::format("{}= does not go with period=; use back=", name));
  }
  grouping(call, given);
  NodeId period = call.numbers(given);
  if (nodes[period].step == Step::kNumber) {
    if (call.constant(given) <= 0) call.line.fail(given.at, "a period's length must be above 0");
    period = nodes.row(Op::kFloorDivide, {time_of(call), period});
  }
  const auto back = call.option("back");
  const NodeId wanted = nodes.row(Op::kSubtract, {period, nodes.number(back ? call.whole_constant(*back, 1) : 1)});
  // With no time column, the periods put the rows in order.
  const NodeId time = nodes.time() || call.option("delay") || !nodes.varies(period) ? time_of(call) : period;
  const NodeId by = key_of(call);
  NodeIds parts = nodes[by].arguments;
  parts.push_back(period);
  const NodeId key = nodes.add({.step = Step::kKey, .type = Type::kKey, .arguments = parts});
  parts.insert(parts.begin(), {timeline_of(call, key, time), time, wanted});
  const NodeId rows = nodes.add({.step = Step::kPeriodRows, .arguments = parts, .numbers = {amount(call, "delay", 0)}});
  return nodes.row(Op::kIf, {nodes.row(Op::kIsMissing, {period}), nodes.number(kMissing), rows});
}

NodeId earlier_rows(const Call& call) {
  if (const auto back = call.option("back"))
    call.line.fail(back->at, "back= counts periods, so it needs period=; or use rows=");
  const auto rows = call.option("rows");
  const NodeId timeline = timeline_of(call, key_of(call), time_of(call));
  return call.nodes.add({.step = Step::kRowsBack,
                         .arguments = {timeline, windows_of(call, timeline)},
                         .numbers = {rows ? call.whole_constant(*rows, 1) : 1}});
}

NodeId lag(const Call& given) {
  Call call = given;
  call.scope = Scope::kPast;
  check_argument(call, call.arguments[0]);
  const NodeId values = visible(call, call.nodes.cells(call.arguments[0].node));
  const auto period = call.option("period");
  const NodeId rows = period ? period_rows(call, *period) : earlier_rows(call);
  return call.nodes.add({.step = Step::kLag, .type = call.nodes[values].type, .arguments = {values, rows}});
}

NodeId key(const Call& call) {
  NodeIds parts;
  for (const Argument argument : call.arguments) parts.push_back(argument.node);
  return call.nodes.key(parts);
}

}  // namespace

Functions group_functions() {
  const std::vector<std::string> options{"by", "scope", "window", "delay"};
  return {
      {"key", {1, kAny, {}, key}},
      {"count", {0, 1, options, aggregate<Statistic::kCount>}},
      {"frequency", {0, 1, options, frequency}},
      {"sum", {1, 1, options, aggregate<Statistic::kSum>}},
      {"mean", {1, 1, {"by", "scope", "window", "delay", "smooth"}, mean}},
      {"std", {1, 1, options, aggregate<Statistic::kStd>}},
      {"min", {1, 1, options, aggregate<Statistic::kMin>}},
      {"max", {1, 1, options, aggregate<Statistic::kMax>}},
      {"nunique", {1, 1, options, aggregate<Statistic::kDistinct>}},
      {"mode", {1, 1, options, aggregate<Statistic::kMode>}},
      {"lag", {1, 1, {"by", "rows", "period", "back", "window", "delay"}, lag}},
  };
}

}  // namespace foldboost::features
