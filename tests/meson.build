subdir('bench')
subdir('unit')
subdir('cluster')
