"""The commands: parse, call, show. Heavy imports wait inside each command."""
