"""Saved partitions: folders of a manifest, the problem and Parquet shards. docs/scale.md gives the format."""
