"""Operators on strings, and those of scikit-learn's text pipelines."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
from cases import Array, Case, Rng, between, generator, pick, sample, sizes


def texts(rng: Rng, shape: Sequence[int], letters: str = "aabBé1  ,-", longest: int = 9) -> Array:
    flat = ["".join(rng.choice(list(letters), rng.integers(longest + 1))) for _ in range(int(np.prod(shape)))]
    return np.array(flat, object).reshape(shape)


@generator
def string_concat(rng: Rng) -> Case:
    shape = sizes(rng, pick(rng, 0, 1, 2), 3)
    return Case("StringConcat", [texts(rng, shape), texts(rng, pick(rng, shape, shape[1:], [1]))])


@generator
def string_split(rng: Rng) -> Case:
    attributes = {"delimiter": pick(rng, None, "", " ", ",", "aa", "é"), "maxsplit": pick(rng, None, 0, 1, 2)}
    return Case("StringSplit", [texts(rng, sizes(rng, pick(rng, 0, 1, 2), 3))], attributes, outputs=2)


@generator
def string_normalizer(rng: Rng) -> Case:
    attributes = {
        "case_change_action": pick(rng, None, "LOWER", "UPPER"),
        "is_case_sensitive": pick(rng, 0, 1),
        "stopwords": pick(rng, None, ["a", "B", "é"], ["", "A", "É"]),
        "locale": "C.UTF-8",
    }
    return Case("StringNormalizer", [texts(rng, [*pick(rng, [], [1]), pick(rng, 1, 2, 6)], "aAbBéÉ", 2)], attributes)


@generator
def regex_full_match(rng: Rng) -> Case:
    pattern = pick(rng, "a|ab", "a*?b?", r"\w+", "(?i)[ab]{2}", "..", r"\pL*1?", r"^a.*\b", "")
    return Case("RegexFullMatch", [texts(rng, sizes(rng, 2), "abBé1", 3)], {"pattern": pattern})


@generator
def tf_idf(rng: Rng) -> Case:
    """onnxruntime reads the weights at each n-gram's output column, so those are a permutation."""
    ngrams = [[gram for gram in itertools.product(range(3), repeat=n) if rng.random() < 0.8 / n] for n in (1, 2, 3)]
    pool, count = [item for grams in ngrams for gram in grams for item in gram], sum(map(len, ngrams))
    x, (shortest, longest) = rng.integers(4, size=[*pick(rng, [], [1], [3]), pick(rng, 1, 4, 12)]), sorted(between(rng, 1, 3, 2))
    if count == 0:
        return tf_idf(rng)
    attributes = {
        "mode": pick(rng, "TF", "IDF", "TFIDF"),
        "min_gram_length": shortest,
        "max_gram_length": longest,
        "max_skip_count": pick(rng, 0, 1, 5),
        "ngram_counts": [0, len(ngrams[0]), len(ngrams[0]) + 2 * len(ngrams[1])],
        "ngram_indexes": rng.permutation(count).tolist(),
        "weights": pick(rng, None, sample(rng, [count]).tolist()),
    }
    return pick(
        rng,
        Case("TfIdfVectorizer", [x.astype(pick(rng, np.int32, np.int64))], attributes | {"pool_int64s": pool}),
        Case("TfIdfVectorizer", [x.astype(str).astype(object)], attributes | {"pool_strings": list(map(str, pool))}),
    )


@generator
def tokenizer(rng: Rng) -> Case:
    rule: dict[str, Any] = pick(
        rng,
        {"separators": pick(rng, [""], [" "], [" ", ","], ["a+", "é"], [" *"])},
        {"tokenexp": pick(rng, ".", "[a-zA-Z0-9_]+", r"\b\w\w+\b", "a|ab", "[^ ]*")},
    )
    attributes = {"mark": pick(rng, 0, 1), "mincharnum": pick(rng, 1, 1, 2), "pad_value": "#"}
    return Case("Tokenizer", [texts(rng, sizes(rng, pick(rng, 1, 2), 3))], attributes | rule, domain="com.microsoft")


@generator
def murmur_hash(rng: Rng) -> Case:
    shape = sizes(rng, 2, 3)
    x = pick(rng, texts(rng, shape), sample(rng, shape, pick(rng, np.int32, np.uint32, np.int64, np.float32, np.float64)))
    return Case("MurmurHash3", [x], {"seed": pick(rng, None, 42), "positive": pick(rng, None, 0, 1)}, domain="com.microsoft")
