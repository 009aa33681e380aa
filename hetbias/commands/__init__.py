"""The subcommands. Each imports what it needs when it runs, so the quick ones start fast."""
