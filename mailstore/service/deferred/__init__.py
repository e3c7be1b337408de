"""Writes that are accepted while there is no quorum, and committed when there is one again.

`writes` has the kinds that can wait. `accepting` tries to commit one, and failing that defers it on
the replicas that live. `replaying` runs in every worker and commits what anyone has deferred.

The first attempt and every replay share one `IdempotencyKey`. So a write happens once even if that
attempt did commit, and workers need no lease to replay side by side.
"""
