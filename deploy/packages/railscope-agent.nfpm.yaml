# Read by deploy/dist, in a folder that holds the built files.
name: railscope-agent
description: Serves a GPU host's RoCE NIC counters to railscope
arch: ${ARCH}
version: ${VERSION}
version_schema: none
section: net
license: Apache-2.0
maintainer: The railscope authors
overrides:
  deb: {depends: [passwd], suggests: [lldpd]}
  rpm: {depends: [shadow-utils, findutils]}
scripts: {postinstall: postinstall, preremove: preremove}
# dpkg runs postinstall again when lldpd comes or goes.
deb: {triggers: {interest_noawait: [/usr/sbin/lldpcli]}}
contents:
  - {src: railscope-agent, dst: /usr/bin/railscope-agent}
  - {src: systemd/railscope-agent.service, dst: /usr/lib/systemd/system/railscope-agent.service}
  - {src: packages/lldpd-access, dst: /usr/lib/railscope-agent/lldpd-access, file_info: {mode: 0755}}
  - {src: LICENSE, dst: /usr/share/doc/railscope-agent/copyright}
  - {src: THIRD-PARTY-LICENSES, dst: /usr/share/doc/railscope-agent/THIRD-PARTY-LICENSES}
  - {src: packages/railscope-agent.default, dst: /etc/default/railscope-agent, type: config|noreplace}
