"""The subject and preview of each message as a TF-IDF vector of unit length."""

from pyspark.ml import Pipeline, PipelineModel
from pyspark.ml.feature import (
    IDF,
    CountVectorizer,
    CountVectorizerModel,
    Normalizer,
    StopWordsRemover,
)
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as f

from mailstore.analytics.messages import messages
from mailstore.analytics.scope import JobScope

_VOCABULARY = 20_000
_MESSAGES_PER_TASK = 250_000
_LINKS_AND_ADDRESSES = r"(?<!\S)(?=\S*(?:://|@|www\.))\S+"
_WORD = r"(?<![\p{L}\p{M}\d'])\p{L}[\p{L}\p{M}\d]{2,29}+(?:'\p{L}+)?(?![\p{L}\p{M}\d])"
_MAIL_WORDS = ["fwd", "wrote", "said", "dear", "hello", "thanks", "regards"]


def words_of(spark: SparkSession, scope: JobScope) -> DataFrame:
    """Has account, number, sender, subject and words."""
    # K-means starts from rows drawn by their place. A fixed order lets a run be repeated.
    tasks = max(spark.sparkContext.defaultParallelism, scope.size // _MESSAGES_PER_TASK)
    mail = messages(spark, scope).repartition(tasks, "number")
    mail = mail.sortWithinPartitions("number", "account")
    text = f.translate(f.lower(f.concat_ws(" ", "subject", "preview")), "’", "'")
    text = f.regexp_replace(text, _LINKS_AND_ADDRESSES, " ")
    mail = mail.withColumn("tokens", f.regexp_extract_all(text, f.lit(_WORD), 0))
    remover = StopWordsRemover(
        inputCol="tokens",
        outputCol="words",
        stopWords=StopWordsRemover.loadDefaultStopWords("english") + _MAIL_WORDS,
        caseSensitive=True,
    )
    return remover.transform(mail).select("account", "number", "sender", "subject", "words")


def counting_of(worded: DataFrame) -> CountVectorizerModel:
    """Its vocabulary has the word that each place in a vector stands for, and may be empty."""
    counts = CountVectorizer(inputCol="words", outputCol="counts", vocabSize=_VOCABULARY, minDF=2)
    return counts.fit(worded)


def weighting_of(worded: DataFrame, counting: CountVectorizerModel) -> PipelineModel:
    weights = IDF(inputCol="counts", outputCol="weights")
    unit = Normalizer(inputCol="weights", outputCol="vector")
    return Pipeline(stages=[counting, weights, unit]).fit(worded)


def vectors_of(worded: DataFrame, weighting: PipelineModel) -> DataFrame:
    """Leaves out messages whose words are all their own or everyone's: they point nowhere."""
    vectors = weighting.transform(worded).select("number", "sender", "subject", "vector")
    return vectors.where(f.array_max(f.unwrap_udt("vector")["values"]) > 0)
