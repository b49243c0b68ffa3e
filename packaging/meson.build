# What `meson install` puts beside the binary. Nothing goes to /etc, where it could replace an
# operator's own settings.
datadir = get_option('datadir')

# The program describes itself. A cross build runs it by its exe_wrapper, or else asks a native one.
if meson.can_run_host_binaries()
  describer = program
else
  describer = find_program('fabricscope', native: true, version: '=' + meson.project_version())
endif
descriptions = {
  'fabricscope.1': [['manual'], get_option('mandir') / 'man1'],
  'fabricscope': [['completion', 'bash'], datadir / 'bash-completion/completions'],
  '_fabricscope': [['completion', 'zsh'], datadir / 'zsh/site-functions'],
  'fabricscope.fish': [['completion', 'fish'], datadir / 'fish/vendor_completions.d'],
}
foreach name, description : descriptions
  custom_target(
    output: name,
    command: [describer, description[0]],
    capture: true,
    install: true,
    install_dir: description[1],
  )
endforeach

# Laid out as in the repository, so that the paths in the docs and in messages hold there too.
foreach folder : ['config', 'docs', 'systemd']
  install_subdir(
    '..' / folder,
    install_dir: datadir / 'fabricscope',
    exclude_files: folder == 'systemd' ? 'fabricscope.service' : [],
  )
endforeach
install_data('../LICENSE', install_dir: datadir / 'doc/fabricscope')

units = 'lib/systemd/system'
install_data('../systemd/fabricscope.service', install_dir: units)
meson.add_install_script(
  'point-units',
  get_option('prefix') / get_option('bindir'),
  get_option('prefix') / units / 'fabricscope.service',
  get_option('prefix') / datadir / 'fabricscope/systemd',
)
