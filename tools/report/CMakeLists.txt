# The launcher finds the package at ../share/rowgemm, so these two folders are fixed.
install(PROGRAMS rowgemm-report DESTINATION bin)
install(DIRECTORY rowgemm_report DESTINATION share/rowgemm
        FILES_MATCHING PATTERN *.py PATTERN *.css PATTERN __pycache__ EXCLUDE)
