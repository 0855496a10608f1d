// From lines to nodes: names, cols(), and the checks that all functions share.
#include "features/language/compiler.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <set>

#include "base/error.hpp"
#include "features/language/call.hpp"

namespace foldboost::features {
namespace {

using Kind = Expression::Kind;
using Names = std::vector<std::string>;

constexpr std::string_view kSlot = "{}";

const Functions& functions() {
  static const Functions all = [] {
    Functions merged = row_functions();
    merged.merge(text_functions());
    merged.merge(group_functions());
    return merged;
  }();
  return all;
}

bool fits(const std::string& pattern, const std::string& name) {
  return fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
}

class Compiler {
 public:
  explicit Compiler(Graph& graph) : graph_(graph), nodes_(graph) {}

  void add(const Line& line) {
    line_ = line;
    std::optional<Statement> statement = parse(line_);
    if (!statement) return;
    if (statement->name.empty()) {
      scope_ = scope_of(statement->value);
      return;
    }
    const size_t slot = statement->name.find(kSlot);
    std::vector<Expression*> repeated;
    expand(statement->value, slot != std::string::npos, repeated);
    if (slot == std::string::npos) {
      define(statement->name, *statement);
    } else {
      define_each(*statement, slot, repeated);
    }
  }

 private:
  [[noreturn]] void fail_unknown(size_t at, std::string_view what, std::string_view name, const Names& known) const {
    line_.fail(at, fmt::format("unknown {} '{}'{}", what, name, suggestion(name, known)));
  }

  Names known_names() const {
    Names names = defined_;
    for (const Field& field : graph_.schema) names.push_back(field.name);
    return names;
  }

  Scope scope_of(const Expression& value) const {
    const Names names{"train", "past", "all"};
    const auto found = std::ranges::find(names, value.text);
    if (value.kind != Kind::kName && value.kind != Kind::kText) line_.fail(value.at, "a scope is train, past or all");
    if (found == names.end()) fail_unknown(value.at, "scope", value.text, names);
    return static_cast<Scope>(found - names.begin());
  }

  /// A pattern stands for raw columns other than the target, and only if it matches none, for earlier features.
  Names matches(const Expression& pattern) {
    if (pattern.kind != Kind::kText || !pattern.option.empty())
      line_.fail(pattern.at, "cols() takes names or patterns in quotes");
    if (find(pattern.text)) return {pattern.text};
    const auto is_match = [&](const std::string& name) { return fits(pattern.text, name); };
    Names names;
    for (const Field& field : graph_.schema) {
      if (field.name != graph_.roles.target && is_match(field.name)) names.push_back(field.name);
    }
    if (names.empty()) std::ranges::copy_if(defined_, std::back_inserter(names), is_match);
    if (names.empty()) {
      line_.fail(pattern.at,
                 fmt::format("no column matches '{}'{}", pattern.text, suggestion(pattern.text, known_names())));
    }
    return names;
  }

  /// Turns each cols() into a list of names. On a line with {}, the line is `repeated` for those outside row_
  /// functions.
  void expand(Expression& value, bool repeats, std::vector<Expression*>& repeated) {
    if (!value.is_call("cols")) {
      const bool takes_lists = value.kind == Kind::kCall && value.text.starts_with("row_");
      for (Expression& argument : value.arguments)
        expand(argument, repeats && !(takes_lists && argument.is_call("cols")), repeated);
      return;
    }
    if (value.arguments.empty()) line_.fail(value.at, "cols() takes names or patterns in quotes");
    std::vector<Expression> columns;
    for (const Expression& pattern : value.arguments) {
      for (std::string& name : matches(pattern)) {
        const bool is_new = !std::ranges::contains(columns, name, &Expression::text);
        if (is_new) columns.push_back({Kind::kName, pattern.at, std::move(name)});
      }
    }
    value.kind = Kind::kList;
    value.arguments = std::move(columns);
    if (repeats) repeated.push_back(&value);
  }

  void define_each(const Statement& statement, size_t slot, std::span<Expression* const> repeated) {
    if (repeated.empty()) line_.fail(statement.at, "a name with {} needs cols(), to say what stands for it");
    for (Expression* list : repeated) {
      if (list->arguments.size() != repeated.front()->arguments.size()) {
        line_.fail(list->at, "each cols() on a line must match as many columns as the first");
      }
      list->kind = Kind::kName;
    }
    for (size_t i = 0; i < repeated.front()->arguments.size(); ++i) {
      for (Expression* list : repeated) list->text = list->arguments[i].text;
      define(std::string(statement.name).replace(slot, kSlot.size(), repeated.front()->text), statement);
    }
  }

  void define(const std::string& name, const Statement& statement) {
    if (find(name)) {
      line_.fail(statement.at, fmt::format("'{}' is already a {}; choose another name", name,
                                           graph_.definitions.contains(name) ? "feature" : "column"));
    }
    const NodeId value = compile(statement.value);
    if (nodes_[value].labels == Labels::kOwn) {
      line_.fail(where_target_is_read(statement.value),
                 fmt::format("the target '{}' may appear only inside an aggregate's argument", graph_.roles.target));
    }
    if (graph_.definitions.size() >= kMostNodes)
      line_.fail(statement.at, fmt::format("there are more than {} features", kMostNodes));
    graph_.definitions.emplace(name, nodes_.cells(value));
    values_.emplace(name, value);
    defined_.push_back(name);
    // A feature such as {}_mean of the helper _day is named _day_mean, and is a helper too.
    if (name.starts_with('_')) return;
    graph_.output_nodes.push_back(graph_.definitions.at(name));
    graph_.outputs.push_back({name, nodes_[value].type != Type::kNumber});
  }

  size_t where_target_is_read(const Expression& value) {
    for (const Expression& argument : value.arguments) {
      const bool is_value = argument.option != "scope" && value.kind != Kind::kName;
      if (is_value && (argument.kind == Kind::kList ? where_target_is_read(argument) != argument.at
                                                    : nodes_[compile(argument)].labels == Labels::kOwn)) {
        return where_target_is_read(argument);
      }
    }
    return value.at;
  }

  std::optional<NodeId> find(std::string_view name) {
    const auto found = values_.find(name);
    return found != values_.end() ? found->second : nodes_.column(name);
  }

  NodeId compile(const Expression& value) {
    switch (value.kind) {
      case Kind::kNumber:
        return nodes_.number(value.number);
      case Kind::kText:
        return nodes_.add({.step = Step::kWord, .type = Type::kText, .words = {value.text}});
      case Kind::kName:
        if (const auto found = find(value.text)) return *found;
        fail_unknown(value.at, "column", value.text, known_names());
      case Kind::kCall:
        return compile_call(value);
      default:
        line_.fail(value.at, "one value is needed here; for a feature of each column, put {} in the name");
    }
  }

  void add_option(Call& call, const Function& function, const Expression& given) {
    if (!std::ranges::contains(function.options, given.option)) {
      line_.fail(given.option_at, fmt::format("{}() has no option '{}'{}", call.name, given.option,
                                              suggestion(given.option, function.options)));
    }
    if (call.option(given.option)) line_.fail(given.option_at, fmt::format("{} is given twice", given.option));
    Argument argument{0, given.at};
    if (given.option == "scope") {
      call.scope = scope_of(given);
    } else if (given.option == "by" && given.kind == Kind::kList) {
      NodeIds parts;
      for (const Expression& part : given.arguments) parts.push_back(compile(part));
      argument.node = nodes_.key(parts);
    } else if (given.option == "by" && given.kind == Kind::kText) {
      line_.fail(given.at, "a column's name goes without quotes, or in `backquotes`");
    } else {
      argument.node = compile(given);
    }
    call.options.emplace(given.option, argument);
  }

  NodeId compile_call(const Expression& value) {
    const auto found = functions().find(value.text);
    if (found == functions().end()) {
      Names names{"cols"};
      for (const auto& [name, function] : functions()) names.push_back(name);
      fail_unknown(value.at, "function", value.text, names);
    }
    const Function& function = found->second;
    Call call{nodes_, line_, value.text, value.at, scope_};
    for (const Expression& argument : value.arguments) {
      if (!argument.option.empty()) {
        add_option(call, function, argument);
      } else if (argument.kind == Kind::kList && function.most == kAny) {
        for (const Expression& item : argument.arguments) call.arguments.push_back({compile(item), item.at});
      } else {
        call.arguments.push_back({compile(argument), argument.at});
      }
    }
    check_count(call, function);
    return function.build(call);
  }

  static void check_count(const Call& call, const Function& function) {
    const size_t given = call.arguments.size();
    if (given >= function.least && given <= function.most) return;
    const bool too_few = given < function.least;
    const size_t limit = too_few ? function.least : function.most;
    const std::string_view bound = function.least == function.most ? "" : (too_few ? "at least " : "at most ");
    call.fail(fmt::format("{}() takes {}{} argument{}, not {}", call.name, bound, limit, limit == 1 ? "" : "s", given));
  }

  Graph& graph_;
  Builder nodes_;
  Line line_;
  Scope scope_ = Scope::kTrain;
  Names defined_;
  std::map<std::string, NodeId, std::less<>> values_;  // As Graph::definitions, but with keys still keys.
};

std::vector<Line> lines_of(std::string_view rest, std::string_view source) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (rest.size() > kLongestProgram) throw InputError("{} is longer than {} bytes", source, kLongestProgram);
  if (rest.starts_with(kByteOrderMark)) rest.remove_prefix(kByteOrderMark.size());
  std::vector<Line> lines;
  while (!rest.empty()) {
    std::string_view text = rest.substr(0, rest.find('\n'));
    rest.remove_prefix(std::min(rest.size(), text.size() + 1));
    if (text.ends_with('\r')) text.remove_suffix(1);
    lines.push_back({source, lines.size() + 1, text});
  }
  return lines;
}

/// What a program writes that may stand for columns.
struct Mentions {
  std::set<std::string> names;
  std::set<std::string> patterns;

  void add(const Expression& value) {
    if (value.kind == Kind::kName) names.insert(value.text);
    for (const Expression& argument : value.arguments) {
      if (value.is_call("cols")) patterns.insert(argument.text);
      add(argument);
    }
  }

  bool cover(const std::string& name) const {
    return names.contains(name) || patterns.contains(name) ||
           std::ranges::any_of(patterns, [&](const std::string& pattern) { return fits(pattern, name); });
  }
};

}  // namespace

void compile(Graph& graph, std::string_view source) {
  Compiler compiler(graph);
  for (const Line& line : lines_of(graph.text, source)) compiler.add(line);
}

Names mentioned_columns(std::string_view text, std::string_view source, Names columns) {
  Mentions mentions;
  for (const Line& line : lines_of(text, source)) {
    if (const auto statement = parse(line)) mentions.add(statement->value);
  }
  std::erase_if(columns, [&](const std::string& name) { return !mentions.cover(name); });
  return columns;
}

}  // namespace foldboost::features
