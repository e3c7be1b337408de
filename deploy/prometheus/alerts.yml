# For a scrape job named mailstore. docs/operations.md says what to do about each alert.
groups:
  - name: mailstore
    rules:
      - alert: MailstoreDown
        expr: up{job="mailstore"} == 0 or absent(up{job="mailstore"})
        for: 2m
        labels: {severity: critical}
        annotations: {summary: A server does not give its metrics.}

      - alert: MailstoreStoreFailing
        expr: |
          sum by (instance) (rate(mailstore_store_failures_total[5m]))
            / sum by (instance) (rate(mailstore_store_call_seconds_count[5m])) > 0.01
        for: 5m
        labels: {severity: critical}
        annotations: {summary: Over 1% of the calls to the store fail.}

      - alert: MailstoreStoreSlow
        expr: |
          histogram_quantile(0.99,
            sum by (instance, le) (rate(mailstore_store_call_seconds_bucket[5m]))) > 0.2
        for: 15m
        labels: {severity: warning}
        annotations: {summary: Over 1% of the calls to the store take 200 ms.}

      - alert: MailstoreObjectStoreFailing
        expr: |
          sum by (instance) (rate(mailstore_blob_failures_total[5m]))
            / sum by (instance) (rate(mailstore_blob_call_seconds_count[5m])) > 0.01
        for: 5m
        labels: {severity: critical}
        annotations: {summary: Over 1% of the calls to the object store fail.}

      - alert: MailstoreOverloaded
        expr: rate(mailstore_requests_shed_total{queue="server"}[5m]) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations: {summary: A server refuses requests because too many are waiting.}

      - alert: MailstoreSlowLists
        expr: |
          histogram_quantile(0.99, sum by (instance, le) (
            rate(mailstore_request_seconds_bucket{method="GET", route=~"/v1/(messages|threads)"}[5m])
          )) > 1
        for: 15m
        labels: {severity: warning}
        annotations: {summary: Over 1% of lists and searches take a second.}

      # A series begins at its first crash, so `increase` alone would miss that one.
      - alert: MailstoreCrashes
        expr: |
          sum by (instance, route) (
            increase(mailstore_request_seconds_count{status="500"}[15m]) > 0
            or (mailstore_request_seconds_count{status="500"}
              unless mailstore_request_seconds_count{status="500"} offset 15m)
          )
        labels: {severity: warning}
        annotations: {summary: A request met a bug.}

      - alert: MailstoreContention
        expr: |
          sum(rate(mailstore_commit_retries_total[5m])) > 1
            and sum(rate(mailstore_commit_retries_total[5m])) > sum(rate(mailstore_commits_total[5m]))
        for: 15m
        labels: {severity: warning}
        annotations: {summary: Most plans are overtaken by another worker's commit.}

      - alert: MailstoreTaskBacklog
        expr: mailstore_task_backlog > 100
        for: 30m
        labels: {severity: warning}
        annotations: {summary: Over 100 tasks are running or waiting for their turn.}

      # Every server measures the same queue, that of the whole store.
      - alert: MailstoreMailStuck
        expr: max(mailstore_outbox_oldest_seconds) > 1800
        for: 5m
        labels: {severity: critical}
        annotations: {summary: Outgoing mail has waited for over half an hour.}

      - alert: MailstoreMailHeld
        expr: max(mailstore_outbox_messages{status="held"}) > 0
        for: 30m
        labels: {severity: warning}
        annotations: {summary: Outgoing mail waits for the operator to release or cancel it.}

      - alert: MailstoreMailRefused
        expr: |
          sum(increase(mailstore_outbox_recipients_total{outcome="failed"}[1h])) >= 5
            and sum(increase(mailstore_outbox_recipients_total{outcome="failed"}[1h]))
              > sum(increase(mailstore_outbox_recipients_total{outcome="sent"}[1h]))
        labels: {severity: critical}
        annotations: {summary: Most recipients of outgoing mail fail.}

      - alert: MailstoreWebhookFailing
        expr: sum(increase(mailstore_webhook_posts_total{outcome!="sent"}[20m])) > 0
        for: 30m
        labels: {severity: warning}
        annotations: {summary: The webhook does not take its events.}

      - alert: MailstoreRelayFailing
        expr: |
          sum(increase(mailstore_outbox_recipients_total{outcome="deferred"}[15m])) >= 5
            and sum(increase(mailstore_outbox_recipients_total{outcome="sent"}[15m])) == 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: The relay takes no mail.}

      - alert: MailstoreDeliveryDeferred
        expr: |
          sum by (instance) (rate(mailstore_lmtp_recipients_total{outcome="deferred"}[10m]))
            / sum by (instance) (rate(mailstore_lmtp_recipients_total{outcome=~"stored|deferred"}[10m])) > 0.1
        for: 15m
        labels: {severity: critical}
        annotations: {summary: Over 10% of incoming mail is told to come again.}

      - alert: MailstoreMailboxesFull
        expr: sum(increase(mailstore_lmtp_recipients_total{outcome="full"}[1h])) >= 20
        for: 30m
        labels: {severity: warning}
        annotations: {summary: Full mailboxes keep turning mail away.}

      # The other commands last as long as the client listens, or as their mail is large.
      - alert: MailstoreImapSlow
        expr: |
          histogram_quantile(0.99, sum by (instance, le) (
            rate(mailstore_imap_command_seconds_bucket{command=~"SELECT|EXAMINE|STATUS|LIST|NOOP"}[5m])
          )) > 1
        for: 15m
        labels: {severity: warning}
        annotations: {summary: Over 1% of the IMAP commands that open or list folders take a second.}

      - alert: MailstoreConnectionsRefused
        expr: sum by (instance, reason) (rate(mailstore_connections_refused_total[5m])) > 1
        for: 15m
        labels: {severity: warning}
        annotations: {summary: Mail apps are turned away or cut off every second.}

      - alert: MailstoreSignInsFailing
        expr: sum(rate(mailstore_failed_sign_ins_total[5m])) > 1
        for: 15m
        labels: {severity: warning}
        annotations: {summary: A sign-in fails every second.}

      - alert: MailstoreSpamNotLearned
        expr: |
          sum(increase(mailstore_spam_lessons_total{outcome="failed"}[6h])) >= 5
            and sum(increase(mailstore_spam_lessons_total{outcome=~"spam|ham"}[6h])) == 0
        labels: {severity: warning}
        annotations: {summary: Rspamd learns nothing from the mail that people move.}
