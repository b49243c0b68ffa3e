# One library a layer, each naming the layers that it may use.
headers = declare_dependency(
  include_directories: include_directories('../include', '.'),
  dependencies: [fmt, threads],
)

subdir('core')
subdir('sys')
subdir('formats')
subdir('clients')
subdir('topology')
subdir('inventory')
subdir('owners')
subdir('probe')
subdir('collectors')
subdir('diagnose')
subdir('serve')
subdir('cli')
