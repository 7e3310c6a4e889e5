variable "name" {
  description = "The stack's name, which commands take as --stack. Another name means a new, empty stack."
  type        = string
  default     = "postern"
}

variable "config" {
  description = "The configuration, as YAML. It is one file, so it cannot use `extends`."
  type        = string
}

variable "parameters" {
  description = "Further parameters of the stack, such as AlarmEmail."
  type        = map(string)
  default     = {}

  validation {
    condition     = length(setintersection(keys(var.parameters), ["Config", "DestinationArns"])) == 0
    error_message = "The module sets Config and DestinationArns itself. Name targets in `config`, or in `sigv4_arns`."
  }
}

variable "sigv4_arns" {
  description = "The API routes and functions behind HTTP destinations with `sigv4`. The configuration has only their URLs."
  type        = list(string)
  default     = []
}

variable "tags" {
  description = "Tags for the stack's resources."
  type        = map(string)
  default     = {}
}
