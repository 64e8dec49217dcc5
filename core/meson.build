common_include = include_directories('..')
