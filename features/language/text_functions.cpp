// Checks the calls of text functions. text.cpp runs them.
#include "base/error.hpp"
#include "features/language/call.hpp"
#include "features/language/text.hpp"

namespace foldboost::features {
namespace {

Node text_node(const Call& call, TextOp op, Type type) {
  return {.step = Step::kText, .type = type, .arguments = {call.text(call.arguments[0])}, .text_op = op};
}

NodeId split(const Call& call) {
  Node node = text_node(call, TextOp::kSplit, Type::kText);
  node.words = {call.word(call.arguments[1])};
  if (node.words.front().empty()) call.line.fail(call.arguments[1].at, "the separator is empty");
  node.numbers = {call.whole_constant(call.arguments[2], -static_cast<long double>(kMostRows))};
  return call.nodes.add(node);
}

NodeId lower(const Call& call) { return call.nodes.add(text_node(call, TextOp::kLower, Type::kText)); }

NodeId extract(const Call& call) {
  Node node = text_node(call, TextOp::kExtract, Type::kText);
  node.words = {call.word(call.arguments[1])};
  std::string problem;
  const int groups = pattern_groups(node.words.front(), problem);
  if (!problem.empty()) call.line.fail(call.arguments[1].at, "this is not a regular expression: " + problem);
  const auto group = call.either(2, "group");
  node.numbers = {group ? call.whole_constant(*group, 0) : lesser(groups, 1)};
  if (group && node.numbers.front() > groups) call.line.fail(group->at, "the pattern has no such group");
  return call.nodes.add(node);
}

NodeId contains(const Call& call) {
  Node node = text_node(call, TextOp::kContains, Type::kNumber);
  node.words = {call.word(call.arguments[1])};
  return call.nodes.add(node);
}

/// map(x, from, to, ..., otherwise) for a number x, as a chain of tests.
NodeId map_numbers(const Call& call, NodeId value, std::vector<Argument> cases) {
  for (size_t i = 0; i + 1 < cases.size(); i += 2) {
    if (call.type(cases[i]) != Type::kNumber) call.line.fail(cases[i].at, "this is text, but the column holds numbers");
    cases[i].node = call.nodes.row(Op::kEqual, {value, cases[i].node});
  }
  cases.insert(cases.begin(), {{call.nodes.row(Op::kIsMissing, {value})}, {call.nodes.number(kMissing)}});
  return choose(call, cases);
}

NodeId map(const Call& call) {
  const size_t count = (call.arguments.size() - 1) / 2;
  std::vector<Argument> cases(call.arguments.begin() + 1,
                              call.arguments.begin() + static_cast<ptrdiff_t>(1 + 2 * count));
  const auto otherwise = call.either(1 + 2 * count, "default");
  if (otherwise) cases.push_back(*otherwise);
  if (call.type(call.arguments[0]) == Type::kNumber) return map_numbers(call, call.arguments[0].node, cases);

  Node node = text_node(call, TextOp::kMap, call.type(cases[1]));
  for (size_t i = 0; i < count; ++i) node.words.push_back(call.word(cases[2 * i]));
  for (size_t i = 0; i < count + (otherwise ? 1 : 0); ++i) {
    const Argument result = cases[lesser(2 * i + 1, cases.size() - 1)];
    if (node.type == Type::kNumber) {
      node.numbers.push_back(call.constant(result));
    } else {
      node.words.push_back(call.word(result));
    }
  }
  return call.nodes.add(node);
}

/// Numbers pass through, since one file may spell as text what another stores as a number or a date.
template <TextOp kOp>
NodeId read(const Call& call) {
  if (call.type(call.arguments[0]) == Type::kNumber) return call.arguments[0].node;
  Node node = text_node(call, kOp, Type::kNumber);
  for (const Argument format : std::span(call.arguments).subspan(1)) node.words.push_back(call.word(format));
  return call.nodes.add(node);
}

}  // namespace

Functions text_functions() {
  return {
      {"split", {3, 3, {}, split}},
      {"lower", {1, 1, {}, lower}},
      {"extract", {2, 3, {"group"}, extract}},
      {"contains", {2, 2, {}, contains}},
      {"map", {3, kAny, {"default"}, map}},
      {"number", {1, 1, {}, read<TextOp::kNumber>}},
      {"date", {1, kAny, {}, read<TextOp::kDate>}},
  };
}

}  // namespace foldboost::features
