rules:
  unpinned-uses:
    config:
      policies:
        # The examples name this Action by its release tag.
        "OWNER/plangate": ref-pin
        "*": hash-pin
