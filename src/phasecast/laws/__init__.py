"""The search for the sparse law behind a record, which both `discover` and the forecasters use."""
