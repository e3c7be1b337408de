"""The object store: a bucket of S3, or a directory that stands in for one."""
