# The topics that `streamproc topics` and the worker create. STREAMPROC_PREFIX goes before each name, and
# STREAMPROC_TOPICS names a file to use in place of this one. A topic that exists keeps its partitions.
# Replication is 3, or the number of brokers if that is less. No topic may be compacted.

repost-events:
  partitions: 4
  config:
    retention.ms: 604800000 # 7 days
    message.timestamp.type: LogAppendTime # the clock never passes the time at which Kafka got an event

cascade-forecasts:
  partitions: 1
  config:
    retention.ms: 604800000

hot-topic-alerts:
  partitions: 1
  config:
    retention.ms: 2592000000 # 30 days

cascade-outcomes:
  partitions: 1
  config:
    retention.ms: 2592000000

cascade-retractions:
  partitions: 1
  config:
    retention.ms: 2678400000 # 31 days: longer than the results that it retracts

dead-letters:
  partitions: 1
  config:
    retention.ms: 604800000

# Between the stages. Their partitions can't change once a worker has run. These two and the changelogs
# (intake-changelog, cascades-changelog, predictor-changelog) have no retention limit: the workers delete
# the records that they no longer need.

cascade-events:
  partitions: 2

prediction-jobs:
  partitions: 1 # one for each GPU
