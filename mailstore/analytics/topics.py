"""Topics: k-means over the messages' vectors, by the angle between them."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from pyroaring import BitMap
from pyspark.ml.clustering import KMeans, KMeansModel
from pyspark.sql import DataFrame, SparkSession, Window
from pyspark.sql import functions as f

from mailstore.analytics.results import Topic, Topics
from mailstore.analytics.scope import JobScope
from mailstore.analytics.vectors import counting_of, vectors_of, weighting_of, words_of

_ITERATIONS = 20
_WORDS = 8
_WORDS_IN_A_NAME = 3
_EXAMPLES = 3

Members = dict[str, BitMap]  # message numbers, by the name of their topic


def topics(
    spark: SparkSession, scope: JobScope, *, clusters: int, tries: int, with_members: bool
) -> tuple[Topics, Members]:
    """Members make sense only in a scope of one account."""
    with _cached(words_of(spark, scope)) as worded:
        total = worded.count()
        nothing = Topics([], total, total, clusters)
        if total < clusters:
            return nothing, {}
        counting = counting_of(worded)
        if not (vocabulary := counting.vocabulary):
            return nothing, {}
        with _cached(vectors_of(worded, weighting_of(worded, counting))) as vectors:
            usable = vectors.count()
            if usable < clusters:
                return nothing, {}
            worded.unpersist()
            # K-means ends in the optimum nearest to its start, which may join two topics.
            models = (
                k_means(clusters, seed).fit(vectors.select("vector")) for seed in range(tries)
            )
            model = min(models, key=lambda model: model.summary.trainingCost)
            placed = model.transform(vectors)
            found = _described(model, placed, vocabulary)
            members = _members(placed, found) if with_members else {}
    return Topics(list(found.values()), total, total - usable, clusters), members


def k_means(clusters: int, seed: int) -> KMeans:
    return KMeans(
        featuresCol="vector",
        predictionCol="cluster",
        k=clusters,
        seed=seed,
        maxIter=_ITERATIONS,
        distanceMeasure="cosine",
        solver="row",  # the other is for dense vectors, and choosing takes a pass
    )


@contextmanager
def _cached(frame: DataFrame) -> Iterator[DataFrame]:
    try:
        yield frame.persist()
    finally:
        frame.unpersist()


def _described(model: KMeansModel, placed: DataFrame, vocabulary: list[str]) -> dict[int, Topic]:
    """By cluster, largest first. One that ended up empty is left out."""
    senders, subjects = _commonest(placed, "sender"), _commonest(placed, "subject")
    centres, sizes = model.clusterCenters(), model.summary.clusterSizes
    found: dict[int, Topic] = {}
    for cluster in sorted(np.flatnonzero(sizes).tolist(), key=lambda cluster: -sizes[cluster]):
        centre = centres[cluster]
        words = [vocabulary[n] for n in np.argsort(-centre, kind="stable")[:_WORDS] if centre[n]]
        name = " ".join(words[:_WORDS_IN_A_NAME])
        if any(name == topic.name for topic in found.values()):
            name += f" {len(found) + 1}"
        found[cluster] = Topic(name, sizes[cluster], words, senders[cluster], subjects[cluster])
    return found


def _commonest(placed: DataFrame, column: str) -> dict[int, list[str]]:
    counts = placed.where(f.col(column) != "").groupBy("cluster", column).count()
    rank = f.row_number().over(Window.partitionBy("cluster").orderBy(f.desc("count"), column))
    best = counts.select(rank.alias("rank"), "cluster", column).where(f.col("rank") <= _EXAMPLES)
    found = defaultdict(list)
    for _, cluster, value in sorted(best.collect()):
        found[cluster].append(value)
    return found


def _members(placed: DataFrame, found: dict[int, Topic]) -> Members:
    rows = placed.groupBy("cluster").agg(f.collect_list("number")).collect()
    return {found[cluster].name: BitMap(numbers) for cluster, numbers in rows}
