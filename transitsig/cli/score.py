from transitsig.cli.staged import stage_command

command = stage_command(
    "score",
    """Stage 4: find the p-values of the peaks from `scan`, fit them and vet them.

    The file then holds the same tables as `search` writes.

    \b
    Example:
      transitsig score run.h5 --integrator laplace
    """,
)
