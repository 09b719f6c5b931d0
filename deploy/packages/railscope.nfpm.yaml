# Read by deploy/dist, in a folder that holds the built files.
name: railscope
description: Telemetry for the lossless Ethernet that GPU clusters train over
arch: ${ARCH}
version: ${VERSION}
version_schema: none
section: net
license: Apache-2.0
maintainer: The railscope authors
overrides:
  deb: {depends: [passwd]}
  rpm: {depends: [shadow-utils]}
scripts: {postinstall: postinstall, preremove: preremove}
contents:
  - {src: railscope, dst: /usr/bin/railscope}
  - {src: systemd/railscope.service, dst: /usr/lib/systemd/system/railscope.service}
  - {src: LICENSE, dst: /usr/share/doc/railscope/copyright}
  - {src: THIRD-PARTY-LICENSES, dst: /usr/share/doc/railscope/THIRD-PARTY-LICENSES}
  - {src: packages/railscope.yaml, dst: /etc/railscope/railscope.yaml, type: config|noreplace}
  - {src: railscope.bash, dst: /usr/share/bash-completion/completions/railscope}
  - {src: railscope.fish, dst: /usr/share/fish/vendor_completions.d/railscope.fish}
  - {src: railscope.zsh, dst: /usr/share/zsh/vendor-completions/_railscope, packager: deb}
  - {src: railscope.zsh, dst: /usr/share/zsh/site-functions/_railscope, packager: rpm}
