"""Gets the results to people and programs: subscribing, filters, webhooks and schemas."""
