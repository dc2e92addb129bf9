"""The operators of ai.onnx.ml: features, categories, linear models, support vector machines and trees."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from cases import Array, Case, Rng, between, generator, pick, sample, sizes
from engine import Value
from numpy.typing import ArrayLike
from onnx import numpy_helper

Attributes: TypeAlias = dict[str, Any]

MODES = ["BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE", "BRANCH_GT", "BRANCH_EQ", "BRANCH_NEQ"]
TRANSFORMS = ["NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO"]


def classical(op: str, x: Value, attributes: Attributes, opset: int = 1, outputs: int = 1) -> Case:
    return Case(op, [x], attributes, opset, "ai.onnx.ml", outputs, tolerance=5e-5)


def floats(rng: Rng, count: int) -> list[float]:
    return [float(v) for v in sample(rng, [count])]


def samples(rng: Rng, features: int) -> Array:
    shape = [*pick(rng, [], [1], [4], [4]), features]
    return sample(rng, shape, pick(rng, np.float32, np.float32, np.float64, np.int64, np.int32))


def words(numbers: ArrayLike) -> Array:
    return np.asarray(np.char.add("w", np.asarray(numbers).astype(str)), object)


def labels(rng: Rng, count: int, integer_name: str = "classlabels_ints") -> Attributes:
    numbers = pick(rng, list(range(count)), rng.permutation(9)[:count].tolist())
    return pick(rng, {integer_name: numbers}, {"classlabels_strings": words(numbers).tolist()})


@generator
def features(rng: Rng) -> Case:
    x = samples(rng, pick(rng, 1, 3))
    count = pick(rng, 1, x.shape[-1])
    gaps, missing = pick(rng, np.nan, 1.5), rng.random(x.shape) < 0.4
    return pick(
        rng,
        classical("Binarizer", x.astype(np.float32), {"threshold": pick(rng, None, 1.0)}),
        classical("Scaler", x, {"offset": floats(rng, count), "scale": floats(rng, count)}),
        classical("Normalizer", x * missing, {"norm": pick(rng, "MAX", "L1", "L2")}),
        classical(
            "Imputer",
            np.where(missing, gaps, x).astype(np.float32),
            {"replaced_value_float": gaps, "imputed_value_floats": floats(rng, count)},
        ),
        classical("Imputer", (x * missing).astype(np.int64), {"imputed_value_int64s": between(rng, 1, 9, count)}),
    )


@generator
def feature_columns(rng: Rng) -> Case:
    x = sample(rng, between(rng, 1, 4, pick(rng, 1, 2, 3)), pick(rng, np.float32, np.int64))
    indices = rng.integers(x.shape[-1], size=pick(rng, [], [3], [2, 2]))
    parts = [sample(rng, [3, *between(rng, 1, 3, pick(rng, 1, 2))], x.dtype) for _ in range(pick(rng, 1, 3))]
    return pick(
        rng,
        Case("ArrayFeatureExtractor", [pick(rng, x, words(x)), indices], {}, 1, "ai.onnx.ml"),
        Case("FeatureVectorizer", parts, {"inputdimensions": between(rng, 1, 4, len(parts))}, 1, "ai.onnx.ml"),
    )


@generator
def categories(rng: Rng) -> Case:
    x, known = rng.integers(6, size=sizes(rng, 2, 3)), rng.permutation(6)[:4].tolist()
    either, names = pick(rng, x, words(x)), words(known).tolist()
    defaults = {"default_int64": -7, "default_string": "other"}
    return pick(
        rng,
        classical("CategoryMapper", either, {"cats_int64s": known[::-1], "cats_strings": names} | defaults),
        classical("LabelEncoder", either, {"classes_strings": names} | defaults),
        classical("OneHotEncoder", words(x), {"cats_strings": names}),
        classical("OneHotEncoder", x.astype(pick(rng, np.int64, np.float32, np.float64)), {"cats_int64s": known}),
    )


@generator
def label_encoder(rng: Rng) -> Case:
    kinds: dict[str, Callable[[Array], Array]] = {
        "int64": np.asarray,
        "float": lambda numbers: np.asarray(numbers / 2, np.float32),
        "string": words,
    }
    key_kind, value_kind = pick(rng, *kinds), pick(rng, *kinds)
    x, keys = kinds[key_kind](rng.integers(6, size=sizes(rng, 2, 3))), kinds[key_kind](rng.permutation(6)[:4])
    values = kinds[value_kind](rng.integers(9, size=5))
    lists = {f"keys_{key_kind}s": keys.tolist(), f"values_{value_kind}s": values[1:].tolist()}
    tensors = {"keys_tensor": keys, "values_tensor": values[1:], "default_tensor": values[:1]}
    return pick(
        rng,
        classical("LabelEncoder", x, lists | {f"default_{value_kind}": pick(rng, None, values.tolist()[0])}, pick(rng, 2, 4)),
        classical("LabelEncoder", x, {name: numpy_helper.from_array(value) for name, value in tensors.items()}, 4),
    )


@generator
def maps(rng: Rng) -> Case:
    keys, vocabulary = rng.permutation(6)[:3].tolist(), rng.permutation(6)[:4].tolist()
    values, count = list(sample(rng, [3])), pick(rng, 1, 3)
    by_number, by_word = dict(zip(keys, values, strict=True)), dict(zip(words(keys), values, strict=True))
    form = {"cast_to": pick(rng, "TO_FLOAT", "TO_INT64", "TO_STRING"), "map_form": pick(rng, "DENSE", "SPARSE"), "max_map": 6}
    ordered = pick(rng, {"classlabels_int64s": sorted(keys)[:count]}, {"classlabels_strings": sorted(by_word)[:count]})
    return pick(
        rng,
        classical("DictVectorizer", by_number, {"int64_vocabulary": vocabulary}),
        classical("DictVectorizer", by_word, {"string_vocabulary": words(vocabulary).tolist()}),
        classical("CastMap", by_number, form),
        classical("ZipMap", sample(rng, [*pick(rng, [], [2]), count]), ordered),
    )


@generator
def linear_models(rng: Rng) -> Case:
    """The scores stay small, since onnxruntime's logistic function has few correct digits near 0."""
    width, rows = between(rng, 1, 4, 2)
    x, transform = samples(rng, width), {"post_transform": pick(rng, *TRANSFORMS)}
    weights = {"coefficients": [v / 8 for v in floats(rng, rows * width)], "intercepts": floats(rng, rows)}
    return pick(
        rng,
        classical("LinearRegressor", x.astype(np.float32), weights | transform | {"targets": rows}),
        classical("LinearClassifier", x, weights | transform | labels(rng, max(rows, 2)), outputs=2),
    )


def support_vectors(rng: Rng, count: int, width: int) -> Attributes:
    return {
        "kernel_type": pick(rng, "LINEAR", "POLY", "RBF", "SIGMOID"),
        "kernel_params": [0.25, 0.5, pick(rng, 2.0, 3.0)],
        "support_vectors": floats(rng, count * width),
    }


@generator
def svm_regressor(rng: Rng) -> Case:
    width, count = pick(rng, 1, 3), pick(rng, 0, 1, 4)
    attributes = {"coefficients": floats(rng, count or width), "rho": floats(rng, 1), "one_class": pick(rng, 0, 0, 1)}
    vectors = support_vectors(rng, count, width) if count else {"kernel_params": [0.0] * 3}
    return classical("SVMRegressor", sample(rng, [4, width]), attributes | vectors | {"n_supports": count})


@generator
def svm_classifier(rng: Rng) -> Case:
    width, classes = pick(rng, 1, 3), pick(rng, 2, 3, 4)
    counts, pairs = between(rng, 1, 3, classes), classes * (classes - 1) // 2
    machine = support_vectors(rng, sum(counts), width) | {
        "vectors_per_class": counts,
        "coefficients": floats(rng, (classes - 1) * sum(counts)),
        "rho": floats(rng, pairs),
    }
    attributes = pick(
        rng,
        machine,
        machine | {"prob_a": floats(rng, pairs), "prob_b": floats(rng, pairs)},
        {"coefficients": floats(rng, classes * width), "rho": floats(rng, 1), "kernel_params": [0.0] * 3},
    )
    attributes |= labels(rng, classes) | {"post_transform": pick(rng, *TRANSFORMS)}
    return classical("SVMClassifier", sample(rng, [4, width]), attributes, outputs=2)


def tree_inputs(rng: Rng) -> Array:
    """Return samples of three features, which often equal a threshold and are sometimes missing."""
    x = rng.integers(-2, 3, [6, 3]).astype(pick(rng, np.float32, np.float64))
    x[rng.random(x.shape) < 0.15] = np.nan
    return x


def full_trees(rng: Rng, prefix: str, targets: list[int], least_weight: float = -1) -> Attributes:
    """Return full trees in the order of a heap. Each leaf has a weight for each of the targets."""
    branches, modes = pick(rng, 0, 1, 3, 3), pick(rng, MODES[:1], MODES)
    trees, ids = np.divmod(np.arange(pick(rng, 1, 3) * (2 * branches + 1)), 2 * branches + 1)
    is_leaf = ids >= branches
    arrays = {
        "nodes_treeids": trees,
        "nodes_nodeids": ids,
        "nodes_modes": np.where(is_leaf, "LEAF", rng.choice(modes, len(ids))),
        "nodes_featureids": rng.integers(3, size=len(ids)),
        "nodes_values": rng.integers(-1, 2, len(ids)).astype(float),
        "nodes_truenodeids": np.where(is_leaf, 0, 2 * ids + 1),
        "nodes_falsenodeids": np.where(is_leaf, 0, 2 * ids + 2),
        "nodes_missing_value_tracks_true": rng.integers(2, size=len(ids)) * pick(rng, 0, 1),
        f"{prefix}_treeids": trees[is_leaf].repeat(len(targets)),
        f"{prefix}_nodeids": ids[is_leaf].repeat(len(targets)),
        f"{prefix}_ids": np.tile(targets, is_leaf.sum()),
        f"{prefix}_weights": rng.uniform(least_weight, 1, is_leaf.sum() * len(targets)),
    }
    return {name: values.tolist() for name, values in arrays.items()}


@generator
def tree_regressor(rng: Rng) -> Case:
    """onnxruntime drops the base value of a target that no leaf gives a weight."""
    count = pick(rng, 1, 3)
    weighted = pick(rng, 1, count)
    attributes = full_trees(rng, "target", list(range(weighted))) | {
        "n_targets": count,
        "aggregate_function": pick(rng, None, "AVERAGE", "MIN", "MAX"),
        "base_values": pick(rng, None, floats(rng, count)) if weighted == count else None,
        "post_transform": pick(rng, *TRANSFORMS),
    }
    return classical("TreeEnsembleRegressor", tree_inputs(rng), attributes, pick(rng, 1, 3))


@generator
def tree_classifier(rng: Rng) -> Case:
    classes = pick(rng, 2, 2, 3, 4)
    weighted = pick(rng, list(range(classes)), [0] if classes == 2 else [1, 2])
    attributes = full_trees(rng, "class", weighted) | labels(rng, classes, "classlabels_int64s")
    attributes["base_values"] = pick(rng, None, floats(rng, pick(rng, 1, 2) if classes == 2 else classes))
    attributes["post_transform"] = pick(rng, *TRANSFORMS)
    if weighted == [0]:  # onnxruntime 1.26.0 is wrong when no weight is negative
        attributes["class_weights"][0] = -0.5
    return classical("TreeEnsembleClassifier", tree_inputs(rng), attributes, pick(rng, 1, 3), outputs=2)


@generator
def tree_ensemble(rng: Rng) -> Case:
    """onnxruntime swaps the post transforms 1 and 2, which the specification has as SOFTMAX and LOGISTIC."""
    x, trees, targets = tree_inputs(rng), pick(rng, 1, 3), pick(rng, 1, 3)
    modes = rng.integers(len(MODES) + 1, size=3 * trees).astype(np.uint8)
    members = [value for mode in modes if mode == len(MODES) for value in [*rng.permutation(3)[:2], np.nan]]
    tensors: Attributes = {
        "nodes_splits": rng.integers(-1, 2, 3 * trees),
        "leaf_weights": sample(rng, [4 * trees]),
        "membership_values": members,
    }
    attributes = {name: numpy_helper.from_array(np.array(values, x.dtype)) for name, values in tensors.items() if len(values)}
    layout = {
        "n_targets": targets,
        "aggregate_function": pick(rng, 0, 1, 2, 3),
        "post_transform": pick(rng, 0, 0, 3),
        "tree_roots": list(range(0, 3 * trees, 3)),
        "nodes_modes": numpy_helper.from_array(modes),
        "nodes_featureids": between(rng, 0, 2, 3 * trees),
        "nodes_missing_value_tracks_true": pick(rng, None, between(rng, 0, 1, 3 * trees)),
        "nodes_truenodeids": [index for tree in range(trees) for index in (3 * tree + 1, 4 * tree, 4 * tree + 2)],
        "nodes_falsenodeids": [index for tree in range(trees) for index in (3 * tree + 2, 4 * tree + 1, 4 * tree + 3)],
        "nodes_trueleafs": [0, 1, 1] * trees,
        "nodes_falseleafs": [0, 1, 1] * trees,
        "leaf_targetids": between(rng, 0, targets - 1, 4 * trees),
    }
    return classical("TreeEnsemble", x, attributes | layout, 5)
