"""A model's trees as nested dictionaries and as rows, under LightGBM's keys. Both are read from the model's text."""

from __future__ import annotations

from typing import Any

_MISSING_TYPES = ("None", "Zero", "NaN")
_CATEGORICAL_BIT, _DEFAULT_LEFT_BIT, _MISSING_SHIFT = 1, 2, 2
_WORD_BITS = 32
_LARGEST = 1e300  # Stands for infinity, which JSON lacks.

Fields = dict[str, list[str]]


def _fields(block: str) -> Fields:
    pairs = (line.partition("=") for line in block.split("\n"))
    return {key: values.split(" ") for key, _, values in pairs}


def _categories(tree: Fields, number: int) -> str:
    words = tree["cat_threshold"][int(tree["cat_boundaries"][number]) : int(tree["cat_boundaries"][number + 1])]
    filled = ((i, int(word)) for i, word in enumerate(words) if word != "0")
    return "||".join(str(i * _WORD_BITS + bit) for i, word in filled for bit in range(_WORD_BITS) if word >> bit & 1)


def _stats(tree: Fields, kind: str, i: int) -> dict[str, Any]:
    numbers = {"value": float, "weight": float, "count": int}
    return {f"{kind}_{key}": number(tree[f"{kind}_{key}"][i]) for key, number in numbers.items()}


def _split(tree: Fields, i: int) -> dict[str, Any]:
    kind, threshold = int(tree["decision_type"][i]), min(max(float(tree["threshold"][i]), -_LARGEST), _LARGEST)
    return {
        "split_index": i,
        "split_feature": int(tree["split_feature"][i]),
        "split_gain": float(tree["split_gain"][i]),
        "threshold": _categories(tree, int(threshold)) if kind & _CATEGORICAL_BIT else threshold,
        "decision_type": "==" if kind & _CATEGORICAL_BIT else "<=",
        "default_left": bool(kind & _DEFAULT_LEFT_BIT),
        "missing_type": _MISSING_TYPES[kind >> _MISSING_SHIFT],
        **_stats(tree, "internal", i),
    }


def _tree_info(index: int, tree: Fields) -> dict[str, Any]:
    leaves = [{"leaf_index": i, **_stats(tree, "leaf", i)} for i in range(len(tree["leaf_value"]))]
    splits = [_split(tree, i) for i in range(len(leaves) - 1)]
    for i, split in enumerate(splits):
        for side in ("left_child", "right_child"):
            child = int(tree[side][i])
            split[side] = leaves[~child] if child < 0 else splits[child]
    counts = {"tree_index": index, "num_leaves": len(leaves), "num_cat": int(tree["num_cat"][0])}
    return {**counts, "shrinkage": 1, "tree_structure": (splits or leaves)[0]}


def dump(text: str) -> dict[str, Any]:
    header, *trees = (_fields(block) for block in text.partition("\nend of trees\n")[0].split("\nTree="))
    numbers = ("num_class", "num_tree_per_iteration", "label_index", "max_feature_idx")
    return {
        "name": "tree",
        "version": header["version"][0],
        **{key: int(header[key][0]) for key in numbers},
        "objective": " ".join(header.get("objective", ["custom"])),
        "average_output": False,
        "tree_info": [_tree_info(index, tree) for index, tree in enumerate(trees)],
    }


def _node_name(tree: int, node: dict[str, Any] | None) -> str | None:
    if node is None:
        return None
    return f"{tree}-S{node['split_index']}" if "split_index" in node else f"{tree}-L{node['leaf_index']}"


def node_rows(model: dict[str, Any]) -> list[dict[str, Any]]:
    """A row for each node of a dump, depth first."""
    rows = []
    waiting = [(info["tree_index"], 1, None, info["tree_structure"]) for info in reversed(model["tree_info"])]
    while waiting:
        tree, depth, parent, node = waiting.pop()
        is_split = "split_index" in node
        rows.append(
            {
                "tree_index": tree,
                "node_depth": depth,
                "node_index": _node_name(tree, node),
                **{side: _node_name(tree, node.get(side)) for side in ("left_child", "right_child")},
                "parent_index": _node_name(tree, parent),
                "split_feature": model["feature_names"][node["split_feature"]] if is_split else None,
                **{key: node.get(key) for key in ("split_gain", "threshold", "decision_type")},
                "missing_direction": ("left" if node["default_left"] else "right") if is_split else None,
                "missing_type": node.get("missing_type"),
                **{key: node[f"{'internal' if is_split else 'leaf'}_{key}"] for key in ("value", "weight", "count")},
            }
        )
        if is_split:
            waiting += [(tree, depth + 1, node, node[side]) for side in ("right_child", "left_child")]
    return rows
