if not cuda_headers_found
  subdir_done()
endif

subdir('mock')
