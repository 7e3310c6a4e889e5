output "hooks_url" {
  description = "Add a source's name to this, and give it to the provider."
  value       = aws_cloudformation_stack.postern.outputs["HooksUrl"]
}

output "outputs" {
  description = "Every output of the stack, such as AlarmTopicArn."
  value       = aws_cloudformation_stack.postern.outputs
}
