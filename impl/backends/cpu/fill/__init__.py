"""Running a program over host memory of any layout."""
