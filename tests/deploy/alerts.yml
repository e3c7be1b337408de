# For `promtool test rules`. The server `well` is busy and healthy; all is wrong with `ill`.
rule_files: [../../deploy/prometheus/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="mailstore", instance="well"}', values: 1x60}
      - {series: 'mailstore_store_call_seconds_count{instance="well"}', values: 0+6000x60}
      - {series: 'mailstore_store_call_seconds_bucket{instance="well", le="0.1"}', values: 0+5990x60}
      - {series: 'mailstore_store_call_seconds_bucket{instance="well", le="+Inf"}', values: 0+6000x60}
      - {series: 'mailstore_store_failures_total{instance="well"}', values: 0+6x60}
      - {series: 'mailstore_blob_call_seconds_count{instance="well", call="put"}', values: 0+600x60}
      - {series: 'mailstore_blob_failures_total{instance="well"}', values: 0+1x60}
      - {series: 'mailstore_requests_shed_total{instance="well", queue="account"}', values: 0+600x60}
      - {series: 'mailstore_request_seconds_count{instance="well", status="500"}', values: 1x60}
      - {series: 'mailstore_request_seconds_bucket{instance="well", method="POST", route="/v1/messages", le="2.5"}', values: 0+60x60}
      - {series: 'mailstore_request_seconds_bucket{instance="well", method="POST", route="/v1/messages", le="+Inf"}', values: 0+60x60}
      - {series: 'mailstore_commits_total{instance="well"}', values: 0+6000x60}
      - {series: 'mailstore_commit_retries_total{instance="well"}', values: 0+600x60}
      - {series: 'mailstore_task_backlog{instance="well"}', values: 20x60}
      - {series: 'mailstore_outbox_oldest_seconds{instance="well"}', values: 600x60}
      - {series: 'mailstore_outbox_messages{instance="well", status="waiting"}', values: 9x60}
      - {series: 'mailstore_outbox_messages{instance="well", status="held"}', values: 0x60}
      - {series: 'mailstore_outbox_recipients_total{instance="well", outcome="sent"}', values: 0+60x60}
      - {series: 'mailstore_outbox_recipients_total{instance="well", outcome="failed"}', values: 0+2x60}
      - {series: 'mailstore_webhook_posts_total{instance="well", outcome="sent"}', values: 0+60x60}
      - {series: 'mailstore_webhook_posts_total{instance="well", outcome="deferred"}', values: 0x10 3x50}
      - {series: 'mailstore_outbox_recipients_total{instance="well", outcome="deferred"}', values: 0+2x60}
      - {series: 'mailstore_lmtp_recipients_total{instance="well", outcome="stored"}', values: 0+60x60}
      - {series: 'mailstore_lmtp_recipients_total{instance="well", outcome="deferred"}', values: 0+1x60}
      - {series: 'mailstore_lmtp_recipients_total{instance="well", outcome="full"}', values: 0x10 5x50}
      - {series: 'mailstore_imap_command_seconds_bucket{instance="well", command="IDLE", le="2.5"}', values: 0+60x60}
      - {series: 'mailstore_imap_command_seconds_bucket{instance="well", command="IDLE", le="+Inf"}', values: 0+60x60}
      - {series: 'mailstore_connections_refused_total{instance="well", reason="total"}', values: 0+6x60}
      - {series: 'mailstore_failed_sign_ins_total{instance="well", protocol="imap"}', values: 0+6x60}
      - {series: 'mailstore_spam_lessons_total{instance="well", outcome="spam"}', values: 0+1x60}
      - {series: 'mailstore_spam_lessons_total{instance="well", outcome="failed"}', values: 0+1x60}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 45m, exp_samples: []}

  - interval: 1m
    input_series:
      - {series: 'up{job="mailstore", instance="ill"}', values: 0x60}
      - {series: 'mailstore_store_call_seconds_count{instance="ill"}', values: 0+600x60}
      - {series: 'mailstore_store_call_seconds_bucket{instance="ill", le="0.2"}', values: 0+500x60}
      - {series: 'mailstore_store_call_seconds_bucket{instance="ill", le="0.5"}', values: 0+600x60}
      - {series: 'mailstore_store_call_seconds_bucket{instance="ill", le="+Inf"}', values: 0+600x60}
      - {series: 'mailstore_store_failures_total{instance="ill"}', values: 0+60x60}
      - {series: 'mailstore_blob_call_seconds_count{instance="ill", call="put"}', values: 0+60x60}
      - {series: 'mailstore_blob_failures_total{instance="ill"}', values: 0+6x60}
      - {series: 'mailstore_requests_shed_total{instance="ill", queue="server"}', values: 0+600x60}
      - {series: 'mailstore_request_seconds_count{instance="ill", status="500"}', values: _x40 1x20}
      - {series: 'mailstore_request_seconds_bucket{instance="ill", method="GET", route="/v1/messages", le="2.5"}', values: 0+60x60}
      - {series: 'mailstore_request_seconds_bucket{instance="ill", method="GET", route="/v1/messages", le="+Inf"}', values: 0+60x60}
      - {series: 'mailstore_commits_total{instance="ill"}', values: 0+300x60}
      - {series: 'mailstore_commit_retries_total{instance="ill"}', values: 0+600x60}
      - {series: 'mailstore_task_backlog{instance="ill"}', values: 500x60}
      - {series: 'mailstore_outbox_oldest_seconds{instance="ill"}', values: 0+60x60}
      - {series: 'mailstore_outbox_messages{instance="ill", status="held"}', values: 1x60}
      - {series: 'mailstore_outbox_recipients_total{instance="ill", outcome="sent"}', values: 0x60}
      - {series: 'mailstore_outbox_recipients_total{instance="ill", outcome="failed"}', values: 0+1x60}
      - {series: 'mailstore_webhook_posts_total{instance="ill", outcome="deferred"}', values: 0x4 1x14 2x14 3x14 4x14}
      - {series: 'mailstore_outbox_recipients_total{instance="ill", outcome="deferred"}', values: 0+2x60}
      - {series: 'mailstore_lmtp_recipients_total{instance="ill", outcome="stored"}', values: 0+6x60}
      - {series: 'mailstore_lmtp_recipients_total{instance="ill", outcome="deferred"}', values: 0+6x60}
      - {series: 'mailstore_lmtp_recipients_total{instance="ill", outcome="full"}', values: 0+5x60}
      - {series: 'mailstore_imap_command_seconds_bucket{instance="ill", command="SELECT", le="2.5"}', values: 0+60x60}
      - {series: 'mailstore_imap_command_seconds_bucket{instance="ill", command="SELECT", le="+Inf"}', values: 0+60x60}
      - {series: 'mailstore_connections_refused_total{instance="ill", reason="total"}', values: 0+600x60}
      - {series: 'mailstore_failed_sign_ins_total{instance="ill", protocol="imap"}', values: 0+600x60}
      - {series: 'mailstore_spam_lessons_total{instance="ill", outcome="spam"}', values: 0+0x60}
      - {series: 'mailstore_spam_lessons_total{instance="ill", outcome="failed"}', values: 0+1x60}
    promql_expr_test:
      - expr: sum by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 45m
        exp_samples:
          - {labels: '{alertname="MailstoreDown"}', value: 1}
          - {labels: '{alertname="MailstoreStoreFailing"}', value: 1}
          - {labels: '{alertname="MailstoreStoreSlow"}', value: 1}
          - {labels: '{alertname="MailstoreObjectStoreFailing"}', value: 1}
          - {labels: '{alertname="MailstoreOverloaded"}', value: 1}
          - {labels: '{alertname="MailstoreSlowLists"}', value: 1}
          - {labels: '{alertname="MailstoreCrashes"}', value: 1}
          - {labels: '{alertname="MailstoreContention"}', value: 1}
          - {labels: '{alertname="MailstoreTaskBacklog"}', value: 1}
          - {labels: '{alertname="MailstoreMailStuck"}', value: 1}
          - {labels: '{alertname="MailstoreMailHeld"}', value: 1}
          - {labels: '{alertname="MailstoreMailRefused"}', value: 1}
          - {labels: '{alertname="MailstoreWebhookFailing"}', value: 1}
          - {labels: '{alertname="MailstoreRelayFailing"}', value: 1}
          - {labels: '{alertname="MailstoreDeliveryDeferred"}', value: 1}
          - {labels: '{alertname="MailstoreMailboxesFull"}', value: 1}
          - {labels: '{alertname="MailstoreImapSlow"}', value: 1}
          - {labels: '{alertname="MailstoreConnectionsRefused"}', value: 1}
          - {labels: '{alertname="MailstoreSignInsFailing"}', value: 1}
          - {labels: '{alertname="MailstoreSpamNotLearned"}', value: 1}
