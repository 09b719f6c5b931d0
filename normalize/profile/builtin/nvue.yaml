# A path is the resource's URL, then the keys of its JSON. The source adds leaves of its own: a breakout's
# transceiver, a module's medium, the system's boot-time, RoCE's packet-trim and lossless-pool-size, and /config/unsaved.
name: nvue
description: NVIDIA Cumulus Linux, over the NVUE REST API
sources: [nvue]
detect:
  paths:
    - /interface/swp*
    - /interface/unknown
    - /platform/transceiver/swp*
    - /platform/firmware
    - /platform/asic-model
    - /qos/roce
    - /qos/pfc/*/port-buffer
    - /system/version/product-release
    - /vrf/default/router/bgp
min_interval: 2s
refresh: 2s
queues:
  groups: {1: 3, 2: 3, 4: 3, 5: 3, 6: 3, 7: 3} # as in the cumulus profile
rules:
  - under: /interface/$port
    evidence: capture
    leaves:
      link/oper-status: port.up
      link/speed: port.speed_bps
      link/admin-status: link.admin
      link/mtu: link.mtu
      link/fec: {fact: link.fec, values: {none: "off", driver-auto: auto}}
      link/mac-address: link.mac
      link/mac: {fact: link.mac, evidence: document}
      transceiver: link.module
      counters/link/carrier-down-count: port.link_downs
      counters/link/*: ignore
      link/auto-negotiate: ignore
      link/duplex: ignore
      link/lanes: ignore
      link/oper-status-last-change: ignore
      link/protodown: ignore

  - under: /interface/$port/lldp/neighbor/$item
    evidence: capture
    leaves:
      chassis/system-name: lldp.system
      chassis/chassis-id: lldp.chassis
      port/name: lldp.port
      port/type: lldp.port_type
      port/description: lldp.port_description

  - under: /interface/$port/counters
    evidence: capture
    leaves:
      in-bytes: port.rx_bytes
      out-bytes: port.tx_bytes
      in-pkts: port.rx_packets
      out-pkts: port.tx_packets
      in-drops: port.rx_discards
      out-drops: port.tx_discards
      in-errors: port.rx_errors
      out-errors: port.tx_errors
      eth/errors/FCS Errors/receive: port.fcs_errors
      eth/errors/Oversize Errors/receive: port.oversize_packets
      qos/port-stats/Pause Frames/receive: port.link_pause_rx_frames
      qos/port-stats/Pause Frames/transmit: port.link_pause_tx_frames
      "*cast-pkts": ignore
      eth/*/*/*: ignore
      qos/port-stats/*/*: ignore

  # Older releases have the totals in the listing.
  - under: /interface/$port/link/stats
    leaves:
      in-bytes: {counter: port.rx_bytes, fallback: 1}
      out-bytes: {counter: port.tx_bytes, fallback: 1}
      in-pkts: {counter: port.rx_packets, fallback: 1}
      out-pkts: {counter: port.tx_packets, fallback: 1}
      in-drops: {counter: port.rx_discards, fallback: 1}
      out-drops: {counter: port.tx_discards, fallback: 1}
      in-errors: {counter: port.rx_errors, fallback: 1}
      out-errors: {counter: port.tx_errors, fallback: 1}
      carrier-transitions: {counter: port.link_downs, transitions: true, fallback: 1}

  - under: /interface/$port/counters/qos
    evidence: capture
    leaves:
      egress-queue-stats/$class/tx-bytes: queue.tx_bytes
      egress-queue-stats/$class/tx-frames: queue.tx_packets
      egress-queue-stats/$class/ecn-marked-frames: queue.ecn_marked
      egress-queue-stats/$class/tx-uc-buffer-discards: {counter: queue.tx_drops, part: buffer}
      egress-queue-stats/$class/wred-discards: {counter: queue.tx_drops, part: wred}
      pfc-stats/$queue/rx-pause-frames: queue.pause_rx_frames
      pfc-stats/$queue/tx-pause-frames: queue.pause_tx_frames
      # No document states the unit. Microseconds is that of the same counter over gNMI.
      pfc-stats/$queue/rx-pause-duration: {counter: queue.pause_rx_seconds, scale: 1e-6, evidence: unverified}
      pfc-stats/$queue/tx-pause-duration: {counter: queue.pause_tx_seconds, scale: 1e-6, evidence: unverified}
      # The switch does not say which group is RoCE's, so the RoCE counters below come first.
      ingress-buffer-stats/$group/rx-frames: {counter: queue.rx_packets, fallback: 1}
      ingress-buffer-stats/$group/rx-buffer-discards: {counter: queue.rx_drops, part: buffer, fallback: 1}
      ingress-buffer-stats/$group/rx-shared-buffer-discards: {counter: queue.rx_drops, part: shared}

  - under: /interface/$port/qos/roce/counters
    leaves:
      rx-stats/rx-roce-stats/roce-bytes: {counter: queue.rx_bytes, queue: roce}
      rx-stats/rx-roce-stats/roce-packets: {counter: queue.rx_packets, queue: roce}
      rx-stats/rx-roce-stats/no-buffer-discard: {counter: queue.rx_drops, queue: roce, part: buffer}
      rx-stats/rx-pfc-stats/pause-packets: {counter: queue.pause_rx_frames, queue: roce, fallback: 1}
      rx-stats/rx-pfc-stats/pause-duration: {counter: queue.pause_rx_seconds, queue: roce, scale: 1e-6, fallback: 1, evidence: unverified}
      tx-stats/tx-pfc-stats/pause-packets: {counter: queue.pause_tx_frames, queue: roce, fallback: 1}
      tx-stats/tx-pfc-stats/pause-duration: {counter: queue.pause_tx_seconds, queue: roce, scale: 1e-6, fallback: 1, evidence: unverified}
      tx-stats/tx-ecn-stats/ecn-marked-packets: {counter: queue.ecn_marked, queue: roce, fallback: 1}
      tx-stats/tx-roce-stats/roce-bytes: {counter: queue.tx_bytes, queue: roce, fallback: 1}
      tx-stats/tx-roce-stats/roce-packets: {counter: queue.tx_packets, queue: roce, fallback: 1}
      tx-stats/tx-roce-stats/unicast-no-buffer-discard: {counter: queue.tx_drops, queue: roce, part: buffer, fallback: 1}
      tx-stats/tx-roce-stats/tc-max-usage: {counter: queue.buffer_peak_bytes, queue: roce, sticky: true}
      tx-stats/tx-cnp-stats/cnp-bytes: {counter: queue.tx_bytes, queue: cnp, fallback: 1}
      tx-stats/tx-cnp-stats/cnp-packets: {counter: queue.tx_packets, queue: cnp, fallback: 1}
      tx-stats/tx-cnp-stats/unicast-no-buffer-discard: {counter: queue.tx_drops, queue: cnp, part: buffer, fallback: 1}
      tx-stats/tx-cnp-stats/tc-max-usage: {counter: queue.buffer_peak_bytes, queue: cnp, sticky: true}
      rx-stats/rx-non-roce-stats/*: ignore
      "*/*/*-usage": ignore

  - under: /interface/$port/qos/pfc-watchdog
    leaves:
      status/$class/deadlock-count: queue.watchdog_events
      status/$class/status: {counter: queue.watchdog_active, values: {deadlock: "1", ok: "0"}}
      state: ignore

  - under: /interface/$port/link/phy/health
    leaves: &phy
      phy-received-bits: port.phy_rx_bits
      phy-raw-errors-lane$part: port.fec_corrected_bits
      effective-errors: {counter: port.fec_uncorrectable_blocks, evidence: unverified}
      rs-num-corr-err-bin$part: {counter: port.fec_tail_blocks, part_min: 7}
      raw-ber: {counter: port.pre_fec_ber, values: {15E-255: "0"}}
      raw-ber-lane*: ignore
      snr-*: ignore
      symbol-errors: port.symbol_errors
      symbol-*: ignore
      effective-ber: {counter: port.post_fec_ber, values: {15E-255: "0"}}
      time-since-last-clear-min: ignore
  - under: /interface/$port/link/phy-detail
    leaves: *phy
  - under: /interface/$port/link/phy/detail
    leaves: &reasons
      linkdown-reason-status-$item: {fact: link.down_reason, values: {no_link_down_indication: "", unknown_reason: ""}}
  - under: /interface/$port/link/phy-diag
    leaves: *reasons

  # Spectrum fills the shared pool first. Only then does a port's own buffer fill, up to xoff-threshold, where it pauses.
  - under: /interface/$port/qos/pfc
    leaves:
      xoff-threshold: {fact: qos.headroom_xoff_bytes, format: number}
      port-buffer: {fact: qos.headroom_bytes, format: number}
      cable-length: {fact: qos.cable_metres, format: number, fallback: 1}
      "*": ignore
  - under: /qos/pfc/$item
    leaves:
      xoff-threshold: {fact: qos.headroom_xoff_bytes, format: number}
      port-buffer: {fact: qos.headroom_bytes, format: number}
      "*": ignore
  - under: /interface/$port/qos
    leaves:
      buffer/shared-headroom-pool/max-pool-loan: {fact: qos.shared_headroom_bytes, format: number}
      buffer/shared-headroom-pool/*: ignore
      link-pause/rx: {fact: link.pause, item: rx, values: &switch {enable: "on", enabled: "on", disable: "off", disabled: "off"}}
      link-pause/tx: {fact: link.pause, item: tx, values: *switch}
      link-pause/*: ignore
  - under: /system/forwarding/packet-trim
    leaves:
      state: {fact: qos.trimming, values: *switch, fallback: 1}

  - under: /qos/roce
    leaves: &roce
      mode: {fact: qos.mode, values: {lossless-single-ipool: lossless, dci-1: lossless, lossy-multi-tc: lossy}}
      packet-trim: {fact: qos.trimming, values: *switch}
      lossless-pool-size: {fact: qos.ingress_pool_bytes, format: number}
      pfc/pfc-priority: {fact: qos.pfc, format: list}
      pfc/cable-length: {fact: qos.cable_metres, format: number}
      congestion-control/enabled-tc: {fact: qos.ecn, format: list}
      congestion-control/min-threshold: {fact: qos.ecn_min_bytes, format: number}
      congestion-control/max-threshold: {fact: qos.ecn_max_bytes, format: number}
      trust/trust-mode: qos.trust
      state: ignore
      enable: ignore
      pfc/*-enabled: ignore
      congestion-control/*: ignore
      lldp-app-tlv/*: ignore
      pool-map/*/*: ignore
  - under: /interface/$port/qos/roce/status
    leaves: *roce
  - under: /qos/roce
    evidence: unverified
    leaves:
      prio-map/$item/dscp: {fact: qos.priority_dscp, format: list}
      tc-map/$item/traffic-class: qos.class
      "*-map/*/*": ignore
  - under: /interface/$port/qos/roce/status
    evidence: unverified
    leaves:
      prio-map/roce/switch-prio: qos.roce_priority
      prio-map/cnp/switch-prio: qos.cnp_priority
      "*-map/*/*": ignore

  - under: /router/adaptive-routing
    leaves: &adaptive
      state: {fact: routing.adaptive, values: {enabled: "on", disabled: "off"}}
      enable: routing.adaptive
      "*": ignore
  - under: /interface/$port/router/adaptive-routing
    leaves: *adaptive

  # An unnumbered neighbour is named after its port.
  - under: /vrf/default/router/bgp/neighbor
    leaves:
      swp$port/session-state: {fact: routing.bgp_state, port: swp$port, item: swp$port}
      $item/session-state: routing.bgp_state

  - under: /platform/transceiver/$port
    evidence: capture
    leaves:
      vendor-sn: module.serial
      vendor-name: module.vendor
      vendor-pn: module.part
      medium: module.medium
      temperature/temperature: optic.temperature_celsius
      voltage/voltage: optic.voltage_volts
      channel/channel-$lane/rx-power/power: optic.rx_power_dbm
      channel/channel-$lane/tx-power/power: optic.tx_power_dbm
      channel/channel-$lane/tx-bias-current/current: optic.bias_ma
      channel/channel-$lane/rx-los: optic.rx_signal_lost
      channel/channel-$lane/rx-cdr-lol: optic.rx_lock_lost
      temperature/low-alarm-threshold: {fact: module.low_alarm, item: temperature_celsius, format: number}
      temperature/low-warning-threshold: {fact: module.low_warning, item: temperature_celsius, format: number}
      temperature/high-warning-threshold: {fact: module.high_warning, item: temperature_celsius, format: number}
      temperature/high-alarm-threshold: {fact: module.high_alarm, item: temperature_celsius, format: number}
      voltage/low-alarm-threshold: {fact: module.low_alarm, item: voltage_volts, format: number}
      voltage/low-warning-threshold: {fact: module.low_warning, item: voltage_volts, format: number}
      voltage/high-warning-threshold: {fact: module.high_warning, item: voltage_volts, format: number}
      voltage/high-alarm-threshold: {fact: module.high_alarm, item: voltage_volts, format: number}
      channel/*/rx-power/low-alarm-threshold: {fact: module.low_alarm, item: rx_power_dbm, format: dbm}
      channel/*/rx-power/low-warning-threshold: {fact: module.low_warning, item: rx_power_dbm, format: dbm}
      channel/*/rx-power/high-warning-threshold: {fact: module.high_warning, item: rx_power_dbm, format: dbm}
      channel/*/rx-power/high-alarm-threshold: {fact: module.high_alarm, item: rx_power_dbm, format: dbm}
      channel/*/tx-power/low-alarm-threshold: {fact: module.low_alarm, item: tx_power_dbm, format: dbm}
      channel/*/tx-power/low-warning-threshold: {fact: module.low_warning, item: tx_power_dbm, format: dbm}
      channel/*/tx-power/high-warning-threshold: {fact: module.high_warning, item: tx_power_dbm, format: dbm}
      channel/*/tx-power/high-alarm-threshold: {fact: module.high_alarm, item: tx_power_dbm, format: dbm}
      channel/*/tx-bias-current/low-alarm-threshold: {fact: module.low_alarm, item: bias_ma, format: number}
      channel/*/tx-bias-current/low-warning-threshold: {fact: module.low_warning, item: bias_ma, format: number}
      channel/*/tx-bias-current/high-warning-threshold: {fact: module.high_warning, item: bias_ma, format: number}
      channel/*/tx-bias-current/high-alarm-threshold: {fact: module.high_alarm, item: bias_ma, format: number}
      "*": ignore
      "*/*": ignore
      channel/*/*: ignore
      channel/*/*/alarm: ignore

  - under: /system
    evidence: capture
    leaves:
      hostname: system.hostname
      version/product-release: system.release
      product-release: {fact: system.release, evidence: document}
      boot-time: system.boot_time
      uptime: ignore
      version/*: ignore
      version/image/*: ignore
  - under: /platform
    evidence: capture
    leaves:
      system-type: system.model
      asic-model: system.asic
      firmware/$item/actual-firmware: system.firmware
      firmware/*/*: ignore
      "*": ignore
  - under: /config
    leaves:
      unsaved: {fact: system.unsaved_config, values: {"true": "on", "false": "off"}}
