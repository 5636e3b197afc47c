# Whether the data of a destroyed object can be brought back. The first case that matches gives the sentence. An object
# that holds data and matches no case gets a sentence which says that it is lost without a backup.
#
#   types        The resource types. A `*` stands for any text.
#   when         The values that the object has in the state. "set" and "unset" ask only whether there is one.
#   way_back     The sentence, if the data can be brought back. `{path}` stands for the value there.
#   no_way_back  The sentence, if it cannot.

cases = [
  # Google's provider has this setting on most types.
  {
    types    = ["*"]
    when     = { deletion_policy = "ABANDON" }
    way_back = "`deletion_policy` is `ABANDON`, so the object stays and only leaves the state."
  },
  {
    types    = ["*"]
    when     = { deletion_policy = "PREVENT" }
    way_back = "`deletion_policy` is `PREVENT`, so the destroy fails and the object stays."
  },

  # AWS
  {
    types    = ["aws_dynamodb_table_replica"]
    way_back = "It is a replica, so its items stay in the other regions."
  },
  {
    types    = ["aws_db_instance"]
    when     = { replicate_source_db = "set" }
    way_back = "It is a replica, so its data stays in {replicate_source_db}."
  },
  {
    types    = ["aws_db_instance", "aws_rds_cluster"]
    when     = { skip_final_snapshot = "true", delete_automated_backups = "false", backup_retention_period = "set" }
    way_back = "No final snapshot is taken, but its automated backups are kept, and can restore it for up to {backup_retention_period} days."
  },
  {
    types       = ["aws_db_instance", "aws_rds_cluster", "aws_docdb_cluster", "aws_neptune_cluster", "aws_redshift_cluster"]
    when        = { skip_final_snapshot = "true" }
    no_way_back = "`skip_final_snapshot` is on: no final snapshot is taken, and its automated backups are deleted with it."
  },
  {
    types    = ["aws_db_instance", "aws_rds_cluster", "aws_docdb_cluster", "aws_neptune_cluster", "aws_redshift_cluster", "aws_elasticache_cluster", "aws_elasticache_replication_group"]
    when     = { final_snapshot_identifier = "set" }
    way_back = "The final snapshot {final_snapshot_identifier} is taken, from which you can restore it."
  },
  {
    types    = ["aws_db_instance", "aws_rds_cluster", "aws_docdb_cluster", "aws_neptune_cluster", "aws_redshift_cluster"]
    when     = { skip_final_snapshot = "false" }
    way_back = "The destroy fails and the data stays, because a final snapshot is due and the state has no `final_snapshot_identifier`."
  },
  {
    types    = ["aws_memorydb_cluster"]
    when     = { final_snapshot_name = "set" }
    way_back = "The final snapshot {final_snapshot_name} is taken, from which you can restore it."
  },
  {
    types       = ["aws_elasticache_cluster", "aws_elasticache_replication_group", "aws_memorydb_cluster"]
    no_way_back = "No final snapshot is taken, and its automatic snapshots are deleted with it."
  },
  {
    types    = ["aws_dynamodb_table"]
    when     = { "point_in_time_recovery.enabled" = "true" }
    way_back = "Point-in-time recovery is on, so AWS keeps a backup from which you can restore it for 35 days."
  },
  {
    types       = ["aws_dynamodb_table"]
    no_way_back = "Point-in-time recovery is off, so only a backup that you made earlier brings its items back."
  },
  {
    types    = ["aws_ebs_volume"]
    when     = { final_snapshot = "true" }
    way_back = "A final snapshot is taken, from which you can restore it."
  },
  {
    types       = ["aws_ebs_volume"]
    no_way_back = "No final snapshot is taken, so only an earlier snapshot brings its data back."
  },
  {
    types    = ["aws_fsx_windows_file_system", "aws_fsx_openzfs_file_system", "aws_fsx_ontap_volume", "aws_fsx_lustre_file_system"]
    when     = { skip_final_backup = "false" }
    way_back = "A final backup is taken, from which you can restore it."
  },
  {
    types       = ["aws_secretsmanager_secret"]
    when        = { recovery_window_in_days = "0" }
    no_way_back = "Its recovery window is 0 days, so it is deleted at once and for good."
  },
  {
    types    = ["aws_secretsmanager_secret"]
    when     = { recovery_window_in_days = "set" }
    way_back = "You can restore it during its recovery window of {recovery_window_in_days} days."
  },
  {
    types    = ["aws_secretsmanager_secret"]
    way_back = "You can restore it during its recovery window of 30 days."
  },
  {
    types    = ["aws_kms_key", "aws_kms_external_key", "aws_kms_replica_key"]
    when     = { deletion_window_in_days = "set" }
    way_back = "It stops working at once, and you can cancel its deletion for {deletion_window_in_days} days."
  },
  {
    types    = ["aws_kms_key", "aws_kms_external_key", "aws_kms_replica_key"]
    way_back = "It stops working at once, and you can cancel its deletion for 30 days."
  },
  {
    types    = ["aws_acmpca_certificate_authority"]
    way_back = "You can restore it for {permanent_deletion_time_in_days} days."
  },
  {
    types    = ["aws_cloudwatch_log_group"]
    when     = { skip_destroy = "true" }
    way_back = "`skip_destroy` is on, so the log group and its logs stay in AWS."
  },
  {
    types       = ["aws_cloudwatch_log_group"]
    no_way_back = "Its logs are deleted with it, and cannot be restored."
  },
  {
    types       = ["aws_sqs_queue", "aws_kinesis_stream"]
    no_way_back = "What it holds is deleted with it, and cannot be restored."
  },
  {
    types       = ["aws_cognito_user_pool"]
    no_way_back = "Its users and their passwords are deleted with it, and cannot be restored."
  },
  {
    types    = ["aws_s3_bucket", "aws_s3_directory_bucket", "aws_backup_vault", "aws_route53_zone", "google_storage_bucket", "google_dns_managed_zone"]
    when     = { force_destroy = "false" }
    way_back = "`force_destroy` is off, so the destroy fails unless the resource is empty."
  },
  {
    types    = ["aws_ecr_repository"]
    when     = { force_delete = "unset" }
    way_back = "`force_delete` is off, so the destroy fails unless the resource is empty."
  },

  # Google
  {
    types    = ["google_sql_database_instance"]
    when     = { master_instance_name = "set" }
    way_back = "It is a replica, so its data stays in {master_instance_name}."
  },
  {
    types    = ["google_bigquery_dataset"]
    when     = { delete_contents_on_destroy = "false" }
    way_back = "`delete_contents_on_destroy` is off, so the destroy fails unless the resource is empty."
  },
  {
    types    = ["google_logging_project_bucket_config"]
    way_back = "You can restore it for 7 days, and `_Default` and `_Required` are never deleted."
  },
  {
    types    = ["google_project"]
    way_back = "You can restore the project for 30 days, but some of its data is deleted much sooner."
  },
  {
    types    = ["google_sql_database_instance"]
    when     = { "settings.final_backup_config.enabled" = "true" }
    way_back = "A final backup is taken, from which you can restore it."
  },
  {
    types    = ["google_sql_database_instance"]
    when     = { "settings.retain_backups_on_delete" = "true" }
    way_back = "Its backups are kept, and you can restore it from them until they expire."
  },
  {
    types       = ["google_sql_database_instance"]
    no_way_back = "No final backup is taken and its backups go with it, so only Google's support can restore it, within 4 days."
  },
  {
    types    = ["google_storage_bucket"]
    when     = { "soft_delete_policy.retention_duration_seconds" = "set" }
    way_back = "Soft delete is on, so you can restore it and its objects until the soft-delete period ends."
  },
  {
    types    = ["google_bigquery_table", "google_bigquery_dataset"]
    way_back = "You can restore it during the time travel window of its dataset, which is 2 to 7 days."
  },
  {
    types    = ["google_kms_crypto_key"]
    way_back = "Its versions stop working at once, and you can restore them until their scheduled destruction."
  },
  {
    types    = ["google_compute_disk", "google_compute_region_disk"]
    when     = { create_snapshot_before_destroy = "true" }
    way_back = "A final snapshot is taken, from which you can restore it."
  },

  # Azure
  {
    types    = ["azurerm_log_analytics_workspace"]
    way_back = "By default it is only soft-deleted, and you can recover it for 14 days."
  },
  {
    types    = ["azurerm_resource_group"]
    way_back = "By default the provider refuses to destroy a group that still has resources."
  },
  {
    types    = ["azurerm_key_vault"]
    when     = { purge_protection_enabled = "true" }
    way_back = "Purge protection is on, so you can recover it for {soft_delete_retention_days} days."
  },
  {
    types       = ["azurerm_key_vault", "azurerm_key_vault_key", "azurerm_key_vault_secret", "azurerm_key_vault_certificate"]
    no_way_back = "By default the provider purges it, so it can be recovered only if the vault has purge protection."
  },
  {
    types    = ["azurerm_mssql_database"]
    way_back = "You can restore it from its backups while they are retained, as long as its server exists."
  },
  {
    types       = ["azurerm_mssql_server"]
    no_way_back = "Its databases and their backups go with it, so count only on long-term backups."
  },
  {
    types    = ["azurerm_postgresql_flexible_server", "azurerm_mysql_flexible_server"]
    way_back = "Azure may be able to restore it for 5 days, but does not promise to."
  },
  {
    types    = ["azurerm_storage_account"]
    way_back = "Azure may be able to recover it for 14 days, as long as no new account takes its name."
  },

  # GitHub
  {
    types    = ["github_repository"]
    when     = { archive_on_destroy = "true" }
    way_back = "`archive_on_destroy` is on, so the repository is only archived."
  },
  {
    types    = ["github_repository"]
    way_back = "GitHub can usually restore it for 90 days."
  },

  # Kubernetes
  {
    types    = ["kubernetes_persistent_volume", "kubernetes_persistent_volume_v1"]
    when     = { "spec.persistent_volume_reclaim_policy" = "Retain" }
    way_back = "Its reclaim policy is `Retain`, so the disk behind it stays."
  },
  {
    types       = ["kubernetes_persistent_volume_claim", "kubernetes_persistent_volume_claim_v1"]
    no_way_back = "Its volume is deleted with it, unless the reclaim policy of that volume is `Retain`."
  },
  {
    types       = ["kubernetes_namespace", "kubernetes_namespace_v1"]
    no_way_back = "All that is in the namespace is deleted with it, its volume claims too."
  },

  # Any type with one of these settings
  {
    types       = ["*"]
    when        = { skip_final_snapshot = "true" }
    no_way_back = "`skip_final_snapshot` is on: no final snapshot is taken."
  },
  {
    types       = ["*"]
    when        = { force_destroy = "true" }
    no_way_back = "`force_destroy` is on: all that it holds is deleted with it."
  },
  {
    types       = ["*"]
    when        = { force_delete = "true" }
    no_way_back = "`force_delete` is on: all that it holds is deleted with it."
  },
]
