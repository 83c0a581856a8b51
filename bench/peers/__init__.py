"""The same bookkeeping in other stream processors, with no model.

Each keeps the distinct reposters of each cascade and a rolling history of each user, in RocksDB with
changelogs. Their input is already keyed by cascade, which spares them a step that the worker has.
"""
