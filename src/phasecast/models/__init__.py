"""The `Model` protocol, a file or folder for each family, and the wrappers that apply to any of them."""
