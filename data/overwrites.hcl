# The resource types whose create replaces whatever exists. The rule `overwrite` checks each create of such a type.
#
#   what        What the create replaces. It completes the sentence "Creating this replaces …".
#   id          The import id. `{name}` stands for an argument, and a part in `[…]` is left out if its argument has no
#               value. A type without `id` cannot be checked, so its create gets a warning.
#   holds       The paths of what can be lost. A path passes through lists and into JSON, and `*` is each entry of a
#               map. A type without `holds` cannot be read back, so any existing object counts as lost.
#   belongs_to  The type of object that an argument names. If the plan creates that object, nothing can be there.
#   only_if     A flag without which the create fails instead of overwriting.
#   generated   An argument for which the provider makes up a unique value if none is given.
#   default     The values that mark a part which the cloud gives to every such object, so that replacing the part is no
#               loss. An empty string stands for any value.

# AWS: the settings of a bucket
aws_s3_bucket_policy = {
  what       = "the bucket's policy"
  id         = "{bucket}"
  holds      = ["policy.Statement"]
  belongs_to = { bucket = "aws_s3_bucket" }
}
aws_s3_bucket_notification = {
  what       = "the bucket's notifications"
  id         = "{bucket}"
  holds      = ["queue", "topic", "lambda_function", "eventbridge"]
  belongs_to = { bucket = "aws_s3_bucket" }
}
aws_s3_bucket_lifecycle_configuration = {
  what       = "the bucket's lifecycle rules"
  id         = "{bucket}"
  holds      = ["rule"]
  belongs_to = { bucket = "aws_s3_bucket" }
}
aws_s3_bucket_cors_configuration = {
  what       = "the bucket's CORS rules"
  id         = "{bucket}"
  holds      = ["cors_rule"]
  belongs_to = { bucket = "aws_s3_bucket" }
}
aws_s3_bucket_logging = {
  what       = "the bucket's access logging"
  id         = "{bucket}"
  holds      = ["target_bucket", "target_prefix"]
  belongs_to = { bucket = "aws_s3_bucket" }
}
aws_s3_bucket_replication_configuration = {
  what       = "the bucket's replication rules"
  id         = "{bucket}"
  holds      = ["rule"]
  belongs_to = { bucket = "aws_s3_bucket" }
}
aws_s3_bucket_website_configuration = {
  what       = "the bucket's website settings"
  id         = "{bucket}"
  holds      = ["index_document", "error_document", "redirect_all_requests_to", "routing_rule"]
  belongs_to = { bucket = "aws_s3_bucket" }
}
aws_s3_bucket_server_side_encryption_configuration = {
  what       = "the bucket's encryption setting"
  id         = "{bucket}"
  holds      = ["rule.apply_server_side_encryption_by_default.kms_master_key_id"]
  belongs_to = { bucket = "aws_s3_bucket" }
}
aws_s3_bucket_object_lock_configuration = {
  what       = "the bucket's default retention"
  id         = "{bucket}"
  holds      = ["rule.default_retention"]
  belongs_to = { bucket = "aws_s3_bucket" }
}
aws_s3_bucket_public_access_block = {
  what       = "the bucket's block on public access"
  id         = "{bucket}"
  holds      = ["block_public_acls", "block_public_policy", "ignore_public_acls", "restrict_public_buckets"]
  belongs_to = { bucket = "aws_s3_bucket" }
}
aws_s3_object = {
  what       = "the object with this key"
  id         = "{bucket}/{key}"
  belongs_to = { bucket = "aws_s3_bucket" }
}

# AWS: the policies of other resources
aws_sns_topic_policy = {
  what       = "the topic's policy"
  id         = "{arn}"
  holds      = ["policy.Statement"]
  belongs_to = { arn = "aws_sns_topic" }
  default    = { Sid = "__default_statement_ID", "Principal.AWS" = "*", "Condition.StringEquals.AWS:SourceOwner" = "" }
}
aws_sqs_queue_policy = {
  what       = "the queue's policy"
  id         = "{queue_url}"
  holds      = ["policy.Statement"]
  belongs_to = { queue_url = "aws_sqs_queue" }
}
aws_sqs_queue_redrive_policy = {
  what       = "the queue's dead-letter setting"
  id         = "{queue_url}"
  holds      = ["redrive_policy.deadLetterTargetArn"]
  belongs_to = { queue_url = "aws_sqs_queue" }
}
aws_sqs_queue_redrive_allow_policy = {
  what       = "the list of queues that may use this dead-letter queue"
  id         = "{queue_url}"
  holds      = ["redrive_allow_policy.sourceQueueArns"]
  belongs_to = { queue_url = "aws_sqs_queue" }
}
aws_kms_key_policy = {
  what       = "the key's policy"
  id         = "{key_id}"
  holds      = ["policy.Statement"]
  belongs_to = { key_id = "aws_kms_key" }
}
aws_ecr_repository_policy = {
  what       = "the repository's policy"
  id         = "{repository}"
  holds      = ["policy.Statement"]
  belongs_to = { repository = "aws_ecr_repository" }
}
aws_ecr_lifecycle_policy = {
  what       = "the repository's lifecycle rules"
  id         = "{repository}"
  holds      = ["policy.rules.selection"]
  belongs_to = { repository = "aws_ecr_repository" }
}
aws_secretsmanager_secret_policy = {
  what       = "the secret's policy"
  id         = "{secret_arn}"
  holds      = ["policy.Statement"]
  belongs_to = { secret_arn = "aws_secretsmanager_secret" }
}
aws_efs_file_system_policy = {
  what       = "the file system's policy"
  id         = "{file_system_id}"
  holds      = ["policy.Statement"]
  belongs_to = { file_system_id = "aws_efs_file_system" }
}
aws_backup_vault_policy = {
  what       = "the vault's policy"
  id         = "{backup_vault_name}"
  holds      = ["policy.Statement"]
  belongs_to = { backup_vault_name = "aws_backup_vault" }
}
aws_backup_vault_notifications = {
  what       = "the vault's notifications"
  id         = "{backup_vault_name}"
  holds      = ["sns_topic_arn", "backup_vault_events"]
  belongs_to = { backup_vault_name = "aws_backup_vault" }
}
aws_dynamodb_resource_policy = {
  what       = "the table's policy"
  id         = "{resource_arn}"
  holds      = ["policy.Statement"]
  belongs_to = { resource_arn = "aws_dynamodb_table" }
}
aws_kinesis_resource_policy = {
  what       = "the stream's policy"
  id         = "{resource_arn}"
  holds      = ["policy.Statement"]
  belongs_to = { resource_arn = "aws_kinesis_stream" }
}
aws_api_gateway_rest_api_policy = {
  what       = "the API's policy"
  id         = "{rest_api_id}"
  holds      = ["policy.Statement"]
  belongs_to = { rest_api_id = "aws_api_gateway_rest_api" }
}
aws_vpc_endpoint_policy = {
  what       = "the endpoint's policy"
  id         = "{vpc_endpoint_id}"
  holds      = ["policy.Statement"]
  belongs_to = { vpc_endpoint_id = "aws_vpc_endpoint" }
  default    = { Action = "*", Effect = "Allow", Principal = "*" }
}
aws_cloudwatch_event_bus_policy = {
  what       = "the event bus's policy"
  id         = "{event_bus_name}"
  holds      = ["policy.Statement"]
  belongs_to = { event_bus_name = "aws_cloudwatch_event_bus" }
}
aws_cloudwatch_log_resource_policy = {
  what  = "the log policy with this name"
  id    = "{policy_name}"
  holds = ["policy_document.Statement"]
}
aws_ssoadmin_permission_set_inline_policy = {
  what       = "the permission set's inline policy"
  id         = "{permission_set_arn},{instance_arn}"
  holds      = ["inline_policy.Statement"]
  belongs_to = { permission_set_arn = "aws_ssoadmin_permission_set" }
}

# AWS: IAM
aws_iam_role_policy = {
  what       = "the role's inline policy with this name"
  id         = "{role}:{name}"
  holds      = ["policy.Statement"]
  belongs_to = { role = "aws_iam_role" }
  generated  = "name"
}
aws_iam_user_policy = {
  what       = "the user's inline policy with this name"
  id         = "{user}:{name}"
  holds      = ["policy.Statement"]
  belongs_to = { user = "aws_iam_user" }
  generated  = "name"
}
aws_iam_group_policy = {
  what       = "the group's inline policy with this name"
  id         = "{group}:{name}"
  holds      = ["policy.Statement"]
  belongs_to = { group = "aws_iam_group" }
  generated  = "name"
}
aws_iam_role_policies_exclusive = {
  what       = "the role's list of inline policies"
  id         = "{role_name}"
  holds      = ["policy_names"]
  belongs_to = { role_name = "aws_iam_role" }
}
aws_iam_role_policy_attachments_exclusive = {
  what       = "the role's list of attached policies"
  id         = "{role_name}"
  holds      = ["policy_arns"]
  belongs_to = { role_name = "aws_iam_role" }
}
aws_iam_user_policies_exclusive = {
  what       = "the user's list of inline policies"
  id         = "{user_name}"
  holds      = ["policy_names"]
  belongs_to = { user_name = "aws_iam_user" }
}
aws_iam_user_policy_attachments_exclusive = {
  what       = "the user's list of attached policies"
  id         = "{user_name}"
  holds      = ["policy_arns"]
  belongs_to = { user_name = "aws_iam_user" }
}
aws_iam_group_policies_exclusive = {
  what       = "the group's list of inline policies"
  id         = "{group_name}"
  holds      = ["policy_names"]
  belongs_to = { group_name = "aws_iam_group" }
}
aws_iam_group_policy_attachments_exclusive = {
  what       = "the group's list of attached policies"
  id         = "{group_name}"
  holds      = ["policy_arns"]
  belongs_to = { group_name = "aws_iam_group" }
}
# This create only attaches, and the next apply detaches the policy from all others.
aws_iam_policy_attachment = {
  what       = "the list of all roles, users and groups that have this policy"
  belongs_to = { policy_arn = "aws_iam_policy" }
}
aws_iam_account_password_policy = {
  what  = "the account's password policy"
  id    = "iam-account-password-policy"
  holds = ["minimum_password_length", "max_password_age", "password_reuse_prevention", "require_lowercase_characters", "require_numbers", "require_symbols", "require_uppercase_characters"]
}

# AWS: objects whose create is an update if the name is taken
aws_ssm_parameter = {
  what    = "the parameter with this name"
  id      = "{name}"
  holds   = ["value", "insecure_value"]
  only_if = "overwrite"
}
aws_route53_record = {
  what       = "the DNS record with this name and type"
  id         = "{zone_id}_{name}_{type}[_{set_identifier}]"
  holds      = ["records", "alias.name"]
  belongs_to = { zone_id = "aws_route53_zone", name = "aws_acm_certificate" }
  only_if    = "allow_overwrite"
}
aws_route53_records_exclusive = {
  what       = "the zone's records"
  id         = "{zone_id}"
  holds      = ["resource_record_set"]
  belongs_to = { zone_id = "aws_route53_zone" }
}
aws_cloudwatch_event_rule = {
  what       = "the event rule with this name"
  id         = "[{event_bus_name}/]{name}"
  holds      = ["event_pattern", "schedule_expression"]
  belongs_to = { event_bus_name = "aws_cloudwatch_event_bus" }
  generated  = "name"
}
aws_cloudwatch_event_target = {
  what       = "the event rule's target with this `target_id`"
  id         = "[{event_bus_name}/]{rule}/{target_id}"
  holds      = ["arn", "input"]
  belongs_to = { rule = "aws_cloudwatch_event_rule" }
  generated  = "target_id"
}
aws_cloudwatch_log_subscription_filter = {
  what       = "the subscription filter with this name"
  id         = "{log_group_name}|{name}"
  holds      = ["destination_arn", "filter_pattern"]
  belongs_to = { log_group_name = "aws_cloudwatch_log_group" }
}
aws_cloudwatch_log_metric_filter = {
  what       = "the metric filter with this name"
  id         = "{log_group_name}:{name}"
  holds      = ["pattern", "metric_transformation"]
  belongs_to = { log_group_name = "aws_cloudwatch_log_group" }
}
aws_cloudwatch_metric_alarm = {
  what  = "the alarm with this name"
  id    = "{alarm_name}"
  holds = ["metric_name", "namespace", "dimensions", "metric_query", "threshold", "alarm_actions"]
}
aws_cloudwatch_dashboard = {
  what  = "the dashboard with this name"
  id    = "{dashboard_name}"
  holds = ["dashboard_body.widgets"]
}
aws_lambda_function_event_invoke_config = {
  what       = "the function's settings for asynchronous calls"
  id         = "{function_name}[:{qualifier}]"
  holds      = ["destination_config"]
  belongs_to = { function_name = "aws_lambda_function" }
}
aws_wafv2_web_acl_logging_configuration = {
  what       = "the web ACL's logging"
  id         = "{resource_arn}"
  holds      = ["log_destination_configs"]
  belongs_to = { resource_arn = "aws_wafv2_web_acl" }
}
aws_ecs_cluster_capacity_providers = {
  what       = "the cluster's capacity providers"
  id         = "{cluster_name}"
  holds      = ["capacity_providers"]
  belongs_to = { cluster_name = "aws_ecs_cluster" }
}
aws_secretsmanager_secret_version = {
  what       = "the secret's current value"
  belongs_to = { secret_id = "aws_secretsmanager_secret" }
}
aws_lakeformation_data_lake_settings = {
  what = "the list of Lake Formation's administrators"
}

# AWS: the rules of a network
aws_vpc_security_group_rules_exclusive = {
  what       = "the security group's rules"
  id         = "{security_group_id}"
  holds      = ["ingress_rule_ids", "egress_rule_ids"]
  belongs_to = { security_group_id = "aws_security_group" }
}
aws_default_network_acl = {
  what       = "the default network ACL's rules"
  id         = "{default_network_acl_id}"
  holds      = ["ingress", "egress"]
  belongs_to = { default_network_acl_id = "aws_vpc" }
}
aws_default_security_group = {
  what       = "the default security group's rules"
  belongs_to = { vpc_id = "aws_vpc" }
}
aws_default_route_table = {
  what       = "the default route table's routes"
  belongs_to = { default_route_table_id = "aws_vpc" }
}

# Google: a binding has all members of one role, and a policy has all roles
google_project_iam_binding = {
  what       = "the list of this role's members in the project"
  id         = "{project} {role}[ {condition.title}]"
  holds      = ["members"]
  belongs_to = { project = "google_project" }
}
google_project_iam_policy = {
  what       = "the project's whole IAM policy"
  id         = "{project}"
  holds      = ["policy_data.bindings", "policy_data.auditConfigs"]
  belongs_to = { project = "google_project" }
}
google_folder_iam_binding = {
  what       = "the list of this role's members in the folder"
  id         = "{folder} {role}[ {condition.title}]"
  holds      = ["members"]
  belongs_to = { folder = "google_folder" }
}
google_folder_iam_policy = {
  what       = "the folder's whole IAM policy"
  id         = "{folder}"
  holds      = ["policy_data.bindings", "policy_data.auditConfigs"]
  belongs_to = { folder = "google_folder" }
}
google_organization_iam_binding = {
  what  = "the list of this role's members in the organization"
  id    = "{org_id} {role}[ {condition.title}]"
  holds = ["members"]
}
google_organization_iam_policy = {
  what  = "the organization's whole IAM policy"
  id    = "{org_id}"
  holds = ["policy_data.bindings", "policy_data.auditConfigs"]
}
google_billing_account_iam_binding = {
  what  = "the list of this role's members in the billing account"
  id    = "{billing_account_id} {role}[ {condition.title}]"
  holds = ["members"]
}
google_billing_account_iam_policy = {
  what  = "the billing account's whole IAM policy"
  id    = "{billing_account_id}"
  holds = ["policy_data.bindings", "policy_data.auditConfigs"]
}
google_storage_bucket_iam_binding = {
  what       = "the list of this role's members in the bucket"
  id         = "{bucket} {role}[ {condition.title}]"
  holds      = ["members"]
  belongs_to = { bucket = "google_storage_bucket" }
}
google_storage_bucket_iam_policy = {
  what       = "the bucket's whole IAM policy"
  id         = "{bucket}"
  holds      = ["policy_data.bindings", "policy_data.auditConfigs"]
  belongs_to = { bucket = "google_storage_bucket" }
}
google_service_account_iam_binding = {
  what       = "the list of this role's members in the service account"
  id         = "{service_account_id} {role}[ {condition.title}]"
  holds      = ["members"]
  belongs_to = { service_account_id = "google_service_account" }
}
google_service_account_iam_policy = {
  what       = "the service account's whole IAM policy"
  id         = "{service_account_id}"
  holds      = ["policy_data.bindings", "policy_data.auditConfigs"]
  belongs_to = { service_account_id = "google_service_account" }
}
google_kms_crypto_key_iam_binding = {
  what       = "the list of this role's members in the key"
  id         = "{crypto_key_id} {role}[ {condition.title}]"
  holds      = ["members"]
  belongs_to = { crypto_key_id = "google_kms_crypto_key" }
}
google_kms_crypto_key_iam_policy = {
  what       = "the key's whole IAM policy"
  id         = "{crypto_key_id}"
  holds      = ["policy_data.bindings", "policy_data.auditConfigs"]
  belongs_to = { crypto_key_id = "google_kms_crypto_key" }
}
google_kms_key_ring_iam_binding = {
  what       = "the list of this role's members in the key ring"
  id         = "{key_ring_id} {role}[ {condition.title}]"
  holds      = ["members"]
  belongs_to = { key_ring_id = "google_kms_key_ring" }
}
google_kms_key_ring_iam_policy = {
  what       = "the key ring's whole IAM policy"
  id         = "{key_ring_id}"
  holds      = ["policy_data.bindings", "policy_data.auditConfigs"]
  belongs_to = { key_ring_id = "google_kms_key_ring" }
}
google_bigquery_dataset_iam_binding = {
  what       = "the list of this role's members in the dataset"
  id         = "[projects/{project}/datasets/]{dataset_id} {role}[ {condition.title}]"
  holds      = ["members"]
  belongs_to = { dataset_id = "google_bigquery_dataset" }
}
google_bigquery_dataset_iam_policy = {
  what       = "the dataset's whole IAM policy"
  id         = "[projects/{project}/datasets/]{dataset_id}"
  holds      = ["policy_data.bindings", "policy_data.auditConfigs"]
  belongs_to = { dataset_id = "google_bigquery_dataset" }
}
google_bigquery_table_iam_binding = {
  what       = "the list of this role's members in the table"
  id         = "[{project}/]{dataset_id}/{table_id} {role}[ {condition.title}]"
  holds      = ["members"]
  belongs_to = { table_id = "google_bigquery_table" }
}
google_bigquery_table_iam_policy = {
  what       = "the table's whole IAM policy"
  id         = "[{project}/]{dataset_id}/{table_id}"
  holds      = ["policy_data.bindings"]
  belongs_to = { table_id = "google_bigquery_table" }
}
google_pubsub_topic_iam_binding = {
  what       = "the list of this role's members in the topic"
  id         = "[{project}/]{topic} {role}[ {condition.title}]"
  holds      = ["members"]
  belongs_to = { topic = "google_pubsub_topic" }
}
google_pubsub_topic_iam_policy = {
  what       = "the topic's whole IAM policy"
  id         = "[{project}/]{topic}"
  holds      = ["policy_data.bindings", "policy_data.auditConfigs"]
  belongs_to = { topic = "google_pubsub_topic" }
}
google_pubsub_subscription_iam_binding = {
  what       = "the list of this role's members in the subscription"
  id         = "[projects/{project}/subscriptions/]{subscription} {role}[ {condition.title}]"
  holds      = ["members"]
  belongs_to = { subscription = "google_pubsub_subscription" }
}
google_pubsub_subscription_iam_policy = {
  what       = "the subscription's whole IAM policy"
  id         = "[projects/{project}/subscriptions/]{subscription}"
  holds      = ["policy_data.bindings", "policy_data.auditConfigs"]
  belongs_to = { subscription = "google_pubsub_subscription" }
}
google_secret_manager_secret_iam_binding = {
  what       = "the list of this role's members in the secret"
  id         = "[{project}/]{secret_id} {role}[ {condition.title}]"
  holds      = ["members"]
  belongs_to = { secret_id = "google_secret_manager_secret" }
}
google_secret_manager_secret_iam_policy = {
  what       = "the secret's whole IAM policy"
  id         = "[{project}/]{secret_id}"
  holds      = ["policy_data.bindings", "policy_data.auditConfigs"]
  belongs_to = { secret_id = "google_secret_manager_secret" }
}
google_cloud_run_service_iam_binding = {
  what       = "the list of this role's members in the service"
  id         = "[[{project}/]{location}/]{service} {role}[ {condition.title}]"
  holds      = ["members"]
  belongs_to = { service = "google_cloud_run_service" }
}
google_cloud_run_service_iam_policy = {
  what       = "the service's whole IAM policy"
  id         = "[[{project}/]{location}/]{service}"
  holds      = ["policy_data.bindings", "policy_data.auditConfigs"]
  belongs_to = { service = "google_cloud_run_service" }
}
google_cloud_run_v2_service_iam_binding = {
  what       = "the list of this role's members in the service"
  id         = "[[{project}/]{location}/]{name} {role}[ {condition.title}]"
  holds      = ["members"]
  belongs_to = { name = "google_cloud_run_v2_service" }
}
google_cloud_run_v2_service_iam_policy = {
  what       = "the service's whole IAM policy"
  id         = "[[{project}/]{location}/]{name}"
  holds      = ["policy_data.bindings", "policy_data.auditConfigs"]
  belongs_to = { name = "google_cloud_run_v2_service" }
}
google_artifact_registry_repository_iam_binding = {
  what       = "the list of this role's members in the repository"
  id         = "[[{project}/]{location}/]{repository} {role}[ {condition.title}]"
  holds      = ["members"]
  belongs_to = { repository = "google_artifact_registry_repository" }
}
google_artifact_registry_repository_iam_policy = {
  what       = "the repository's whole IAM policy"
  id         = "[[{project}/]{location}/]{repository}"
  holds      = ["policy_data.bindings", "policy_data.auditConfigs"]
  belongs_to = { repository = "google_artifact_registry_repository" }
}
google_compute_subnetwork_iam_binding = {
  what       = "the list of this role's members in the subnetwork"
  id         = "[[{project}/]{region}/]{subnetwork} {role}[ {condition.title}]"
  holds      = ["members"]
  belongs_to = { subnetwork = "google_compute_subnetwork" }
}
google_compute_subnetwork_iam_policy = {
  what       = "the subnetwork's whole IAM policy"
  id         = "[[{project}/]{region}/]{subnetwork}"
  holds      = ["policy_data.bindings", "policy_data.auditConfigs"]
  belongs_to = { subnetwork = "google_compute_subnetwork" }
}

# Google: other types
google_project_iam_audit_config = {
  what       = "the project's audit logging for this service"
  id         = "{project} {service}"
  holds      = ["audit_log_config"]
  belongs_to = { project = "google_project" }
}
google_folder_iam_audit_config = {
  what       = "the folder's audit logging for this service"
  id         = "{folder} {service}"
  holds      = ["audit_log_config"]
  belongs_to = { folder = "google_folder" }
}
google_organization_iam_audit_config = {
  what  = "the organization's audit logging for this service"
  id    = "{org_id} {service}"
  holds = ["audit_log_config"]
}
google_organization_policy = {
  what  = "the organization's policy for this constraint"
  id    = "{org_id}/{constraint}"
  holds = ["boolean_policy.enforced", "list_policy"]
}
google_project_organization_policy = {
  what       = "the project's policy for this constraint"
  id         = "{project}:{constraint}"
  holds      = ["boolean_policy.enforced", "list_policy"]
  belongs_to = { project = "google_project" }
}
google_compute_project_metadata = {
  what       = "the project's whole metadata, such as its SSH keys"
  id         = "{project}"
  holds      = ["metadata.*"]
  belongs_to = { project = "google_project" }
}
google_dns_record_set = {
  what       = "the DNS record with this name and type"
  id         = "[{project}/]{managed_zone}/{name}/{type}"
  holds      = ["rrdatas", "routing_policy"]
  belongs_to = { managed_zone = "google_dns_managed_zone" }
}
google_storage_bucket_object = {
  what       = "the object with this name"
  belongs_to = { bucket = "google_storage_bucket" }
}

# Azure. Its provider refuses to create most types over an existing object, but not these.
# A service always has a policy, and nothing tells the default from one that somebody wrote.
azurerm_api_management_policy = {
  what       = "the service's policy"
  belongs_to = { api_management_id = "azurerm_api_management" }
}
azurerm_virtual_network_dns_servers = {
  what       = "the network's DNS servers"
  id         = "{virtual_network_id}/dnsServers/default"
  holds      = ["dns_servers"]
  belongs_to = { virtual_network_id = "azurerm_virtual_network" }
}
azurerm_storage_account_static_website = {
  what       = "the account's website settings"
  id         = "{storage_account_id}"
  holds      = ["index_document", "error_404_document"]
  belongs_to = { storage_account_id = "azurerm_storage_account" }
}
azurerm_storage_account_queue_properties = {
  what       = "the account's settings for queues"
  id         = "{storage_account_id}"
  holds      = ["cors_rule"]
  belongs_to = { storage_account_id = "azurerm_storage_account" }
}
azurerm_synapse_workspace_aad_admin = {
  what       = "the workspace's administrator"
  id         = "{synapse_workspace_id}/administrators/activeDirectory"
  holds      = ["login", "object_id"]
  belongs_to = { synapse_workspace_id = "azurerm_synapse_workspace" }
}
azurerm_mssql_server_security_alert_policy = {
  what       = "the server's security alerts"
  belongs_to = { server_name = "azurerm_mssql_server" }
}

# GitHub
github_repository_collaborators = {
  what       = "the repository's list of collaborators"
  id         = "{repository}"
  holds      = ["user.username", "team.team_id"]
  belongs_to = { repository = "github_repository" }
}
github_team_members = {
  what       = "the team's list of members"
  id         = "{team_id}"
  holds      = ["members.username"]
  belongs_to = { team_id = "github_team" }
}
github_repository_topics = {
  what       = "the repository's topics"
  id         = "{repository}"
  holds      = ["topics"]
  belongs_to = { repository = "github_repository" }
}
github_issue_labels = {
  what       = "the repository's labels"
  id         = "{repository}"
  holds      = ["label.name"]
  belongs_to = { repository = "github_repository" }
}
github_branch_protection_v3 = {
  what       = "the branch's protection"
  id         = "{repository}:{branch}"
  holds      = ["enforce_admins", "require_signed_commits", "required_pull_request_reviews", "required_status_checks", "restrictions"]
  belongs_to = { repository = "github_repository" }
}
github_repository_environment = {
  what       = "the environment's protection rules"
  id         = "{repository}:{environment}"
  holds      = ["reviewers", "wait_timer", "deployment_branch_policy"]
  belongs_to = { repository = "github_repository" }
}
github_actions_organization_secret_repositories = {
  what       = "the list of repositories that may use the secret"
  id         = "{secret_name}"
  holds      = ["selected_repository_ids"]
  belongs_to = { secret_name = "github_actions_organization_secret" }
}
github_app_installation_repositories = {
  what  = "the list of repositories that the app may use"
  id    = "{installation_id}"
  holds = ["selected_repositories"]
}
github_dependabot_organization_secret = {
  what = "the secret with this name"
  id   = "{secret_name}"
}
github_actions_organization_secret = {
  what = "the secret with this name"
  id   = "{secret_name}"
}
# The import ids of the next types differ between releases of the provider.
github_actions_secret = {
  what       = "the secret with this name"
  belongs_to = { repository = "github_repository" }
}
github_actions_environment_secret = {
  what       = "the secret with this name"
  belongs_to = { repository = "github_repository" }
}
github_repository_file = {
  what       = "the file at this path"
  belongs_to = { repository = "github_repository" }
  only_if    = "overwrite_on_create"
}

# Kubernetes
# If the resource sets no pull secrets, the old ones go with the next apply.
kubernetes_default_service_account = {
  what  = "the settings of the namespace's default service account"
  id    = "{metadata.namespace}/default"
  holds = ["image_pull_secret"]
}
kubernetes_default_service_account_v1 = {
  what  = "the settings of the namespace's default service account"
  id    = "{metadata.namespace}/default"
  holds = ["image_pull_secret"]
}
kubernetes_config_map_v1_data = {
  what    = "the config map's values for these keys"
  only_if = "force"
}
kubernetes_secret_v1_data = {
  what    = "the secret's values for these keys"
  only_if = "force"
}
kubernetes_env = {
  what    = "the container's variables with these names"
  only_if = "force"
}
