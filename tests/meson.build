subdir('bench')
subdir('fuzz')
subdir('unit')
subdir('cluster')
