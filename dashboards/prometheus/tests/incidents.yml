rule_files: [../incidents.rules.yml]

tests:
  - name: each kind fires for as long as its incident is exported
    input_series:
      - {series: 'railscope_build_info{job="pod",instance="a:19804"}', values: 1x70}
      - {series: 'railscope_incident_active{job="pod",instance="a:19804",id="0",kind="nic_pause_storm",device="leaf04",port="swp7",owner="network"}', values: _ 1 stale}
      - {series: 'railscope_incident_active{job="pod",instance="a:19804",id="1",kind="slow_receiver",device="leaf04",port="swp7",owner="network"}', values: _ 1 stale}
      - {series: 'railscope_incident_active{job="pod",instance="a:19804",id="2",kind="incast",device="leaf04",port="swp7",owner="network"}', values: _ 1 stale}
      - {series: 'railscope_incident_active{job="pod",instance="a:19804",id="3",kind="pfc_deadlock",device="leaf04",port="swp7",owner="network"}', values: _ 1 stale}
      - {series: 'railscope_incident_active{job="pod",instance="a:19804",id="4",kind="lossless_drops",device="leaf04",port="swp7",owner="network"}', values: _ 1 stale}
      - {series: 'railscope_incident_active{job="pod",instance="a:19804",id="5",kind="wrong_queue",device="leaf04",port="swp7",owner="network"}', values: _ 1 stale}
      - {series: 'railscope_incident_active{job="pod",instance="a:19804",id="6",kind="ecn_inactive",device="leaf04",port="swp7",owner="network"}', values: _ 1 stale}
      - {series: 'railscope_incident_active{job="pod",instance="a:19804",id="7",kind="ecmp_imbalance",device="leaf04",port="swp7",owner="network"}', values: _ 1 stale}
      - {series: 'railscope_incident_active{job="pod",instance="a:19804",id="8",kind="link_flap",device="leaf04",port="swp7",owner="network"}', values: _ 1 stale}
      - {series: 'railscope_incident_active{job="pod",instance="a:19804",id="9",kind="link_down",device="leaf04",port="swp7",owner="network"}', values: _ 1 stale}
      - {series: 'railscope_incident_active{job="pod",instance="a:19804",id="10",kind="plane_down",device="leaf04",port="swp7",owner="network"}', values: _ 1 stale}
      - {series: 'railscope_incident_active{job="pod",instance="a:19804",id="11",kind="bad_link",device="leaf04",port="swp7",owner="network"}', values: _ 1 stale}
      - {series: 'railscope_incident_active{job="pod",instance="a:19804",id="12",kind="silent_loss",device="leaf04",port="swp7",owner="network"}', values: _ 1 stale}
      - {series: 'railscope_incident_active{job="pod",instance="a:19804",id="13",kind="routing_down",device="leaf04",port="swp7",owner="network"}', values: _ 1 stale}
      - {series: 'railscope_incident_active{job="pod",instance="a:19804",id="14",kind="nic_lost",device="gpu07",port="eth3",owner="host"}', values: _ 1 stale}
    alert_rule_test:
      - {alertname: RailscopeNICPauseStorm, eval_time: 0m}
      - alertname: RailscopeNICPauseStorm
        eval_time: 1m
        exp_alerts:
          - exp_labels: {job: pod, id: "0", kind: nic_pause_storm, device: leaf04, port: swp7, owner: network, severity: ticket}
            exp_annotations:
              summary: "nic_pause_storm at leaf04 swp7. Jobs: none when it began. The network team's to fix."
              description: A NIC pauses its switch port without end, and the pause spreads to other jobs. Shut the switch port to release the fabric.
              link: http://a:19804/#/incident/0
              runbook_url: docs/runbooks.md#railscopenicpausestorm
      - {alertname: RailscopeNICPauseStorm, eval_time: 2m}
      - {alertname: RailscopeSlowReceiver, eval_time: 0m}
      - alertname: RailscopeSlowReceiver
        eval_time: 1m
        exp_alerts:
          - exp_labels: {job: pod, id: "1", kind: slow_receiver, device: leaf04, port: swp7, owner: network, severity: ticket}
            exp_annotations:
              summary: "slow_receiver at leaf04 swp7. Jobs: none when it began. The network team's to fix."
              description: A server takes data from its NIC more slowly than it arrives, so the NIC pauses the fabric. Check its PCIe link.
              link: http://a:19804/#/incident/1
              runbook_url: docs/runbooks.md#railscopeslowreceiver
      - {alertname: RailscopeSlowReceiver, eval_time: 2m}
      - {alertname: RailscopeIncast, eval_time: 0m}
      - alertname: RailscopeIncast
        eval_time: 1m
        exp_alerts:
          - exp_labels: {job: pod, id: "2", kind: incast, device: leaf04, port: swp7, owner: network, severity: ticket}
            exp_annotations:
              summary: "incast at leaf04 swp7. Jobs: none when it began. The network team's to fix."
              description: Many senders overrun one port, and pauses spread from it. Find what sends all at once.
              link: http://a:19804/#/incident/2
              runbook_url: docs/runbooks.md#railscopeincast
      - {alertname: RailscopeIncast, eval_time: 2m}
      - {alertname: RailscopePFCDeadlock, eval_time: 0m}
      - alertname: RailscopePFCDeadlock
        eval_time: 1m
        exp_alerts:
          - exp_labels: {job: pod, id: "3", kind: pfc_deadlock, device: leaf04, port: swp7, owner: network, severity: ticket}
            exp_annotations:
              summary: "pfc_deadlock at leaf04 swp7. Jobs: none when it began. The network team's to fix."
              description: A cycle of queues pause one another and nothing moves. Bounce the port to break the cycle.
              link: http://a:19804/#/incident/3
              runbook_url: docs/runbooks.md#railscopepfcdeadlock
      - {alertname: RailscopePFCDeadlock, eval_time: 2m}
      - {alertname: RailscopeLosslessDrops, eval_time: 0m}
      - alertname: RailscopeLosslessDrops
        eval_time: 1m
        exp_alerts:
          - exp_labels: {job: pod, id: "4", kind: lossless_drops, device: leaf04, port: swp7, owner: network, severity: ticket}
            exp_annotations:
              summary: "lossless_drops at leaf04 swp7. Jobs: none when it began. The network team's to fix."
              description: The lossless queue drops packets. Check PFC at both ends, then the headroom.
              link: http://a:19804/#/incident/4
              runbook_url: docs/runbooks.md#railscopelosslessdrops
      - {alertname: RailscopeLosslessDrops, eval_time: 2m}
      - {alertname: RailscopeWrongQueue, eval_time: 0m}
      - alertname: RailscopeWrongQueue
        eval_time: 1m
        exp_alerts:
          - exp_labels: {job: pod, id: "5", kind: wrong_queue, device: leaf04, port: swp7, owner: network, severity: ticket}
            exp_annotations:
              summary: "wrong_queue at leaf04 swp7. Jobs: none when it began. The network team's to fix."
              description: RoCE traffic or its CNPs travel in the wrong queue. Check trust mode and DSCP maps.
              link: http://a:19804/#/incident/5
              runbook_url: docs/runbooks.md#railscopewrongqueue
      - {alertname: RailscopeWrongQueue, eval_time: 2m}
      - {alertname: RailscopeECNInactive, eval_time: 0m}
      - alertname: RailscopeECNInactive
        eval_time: 1m
        exp_alerts:
          - exp_labels: {job: pod, id: "6", kind: ecn_inactive, device: leaf04, port: swp7, owner: network, severity: ticket}
            exp_annotations:
              summary: "ecn_inactive at leaf04 swp7. Jobs: none when it began. The network team's to fix."
              description: A full queue pauses its senders without ECN slowing them first. Check its ECN settings.
              link: http://a:19804/#/incident/6
              runbook_url: docs/runbooks.md#railscopeecninactive
      - {alertname: RailscopeECNInactive, eval_time: 2m}
      - {alertname: RailscopeECMPImbalance, eval_time: 0m}
      - alertname: RailscopeECMPImbalance
        eval_time: 1m
        exp_alerts:
          - exp_labels: {job: pod, id: "7", kind: ecmp_imbalance, device: leaf04, port: swp7, owner: network, severity: ticket}
            exp_annotations:
              summary: "ecmp_imbalance at leaf04 swp7. Jobs: none when it began. The network team's to fix."
              description: Some uplinks are full while their siblings idle. Check the hash and adaptive routing.
              link: http://a:19804/#/incident/7
              runbook_url: docs/runbooks.md#railscopeecmpimbalance
      - {alertname: RailscopeECMPImbalance, eval_time: 2m}
      - {alertname: RailscopeLinkFlap, eval_time: 0m}
      - alertname: RailscopeLinkFlap
        eval_time: 1m
        exp_alerts:
          - exp_labels: {job: pod, id: "8", kind: link_flap, device: leaf04, port: swp7, owner: network, severity: ticket}
            exp_annotations:
              summary: "link_flap at leaf04 swp7. Jobs: none when it began. The network team's to fix."
              description: A link keeps going down and up. Shut it so that traffic stays off it.
              link: http://a:19804/#/incident/8
              runbook_url: docs/runbooks.md#railscopelinkflap
      - {alertname: RailscopeLinkFlap, eval_time: 2m}
      - {alertname: RailscopeLinkDown, eval_time: 0m}
      - alertname: RailscopeLinkDown
        eval_time: 1m
        exp_alerts:
          - exp_labels: {job: pod, id: "9", kind: link_down, device: leaf04, port: swp7, owner: network, severity: ticket}
            exp_annotations:
              summary: "link_down at leaf04 swp7. Jobs: none when it began. The network team's to fix."
              description: A link is down. Read the reason and the light levels at both ends.
              link: http://a:19804/#/incident/9
              runbook_url: docs/runbooks.md#railscopelinkdown
      - {alertname: RailscopeLinkDown, eval_time: 2m}
      - {alertname: RailscopePlaneDown, eval_time: 0m}
      - alertname: RailscopePlaneDown
        eval_time: 1m
        exp_alerts:
          - exp_labels: {job: pod, id: "10", kind: plane_down, device: leaf04, port: swp7, owner: network, severity: ticket}
            exp_annotations:
              summary: "plane_down at leaf04 swp7. Jobs: none when it began. The network team's to fix."
              description: The links of one plane went down together. Check the power and last change of its switches.
              link: http://a:19804/#/incident/10
              runbook_url: docs/runbooks.md#railscopeplanedown
      - {alertname: RailscopePlaneDown, eval_time: 2m}
      - {alertname: RailscopeBadLink, eval_time: 0m}
      - alertname: RailscopeBadLink
        eval_time: 1m
        exp_alerts:
          - exp_labels: {job: pod, id: "11", kind: bad_link, device: leaf04, port: swp7, owner: network, severity: ticket}
            exp_annotations:
              summary: "bad_link at leaf04 swp7. Jobs: none when it began. The network team's to fix."
              description: A link corrupts packets. Take it out of service, then clean or replace the optics.
              link: http://a:19804/#/incident/11
              runbook_url: docs/runbooks.md#railscopebadlink
      - {alertname: RailscopeBadLink, eval_time: 2m}
      - {alertname: RailscopeSilentLoss, eval_time: 0m}
      - alertname: RailscopeSilentLoss
        eval_time: 1m
        exp_alerts:
          - exp_labels: {job: pod, id: "12", kind: silent_loss, device: leaf04, port: swp7, owner: network, severity: ticket}
            exp_annotations:
              summary: "silent_loss at leaf04 swp7. Jobs: none when it began. The network team's to fix."
              description: Packets vanish and no counter owns up. Take the suspect out of service and watch the retransmits.
              link: http://a:19804/#/incident/12
              runbook_url: docs/runbooks.md#railscopesilentloss
      - {alertname: RailscopeSilentLoss, eval_time: 2m}
      - {alertname: RailscopeRoutingDown, eval_time: 0m}
      - alertname: RailscopeRoutingDown
        eval_time: 1m
        exp_alerts:
          - exp_labels: {job: pod, id: "13", kind: routing_down, device: leaf04, port: swp7, owner: network, severity: ticket}
            exp_annotations:
              summary: "routing_down at leaf04 swp7. Jobs: none when it began. The network team's to fix."
              description: A link is up without its BGP session, so it carries nothing. Read the last reset reason.
              link: http://a:19804/#/incident/13
              runbook_url: docs/runbooks.md#railscoperoutingdown
      - {alertname: RailscopeRoutingDown, eval_time: 2m}
      - {alertname: RailscopeNICLost, eval_time: 0m}
      - alertname: RailscopeNICLost
        eval_time: 1m
        exp_alerts:
          - exp_labels: {job: pod, id: "14", kind: nic_lost, device: gpu07, port: eth3, owner: host, severity: ticket}
            exp_annotations:
              summary: "nic_lost at gpu07 eth3. Jobs: none when it began. The host team's to fix."
              description: A server has lost a fabric NIC or its RDMA device. Read its kernel log, and release it if the NIC was removed on purpose.
              link: http://a:19804/#/incident/14
              runbook_url: docs/runbooks.md#railscopeniclost
      - {alertname: RailscopeNICLost, eval_time: 2m}

  - name: a storm is one page while two collectors export it
    external_labels: {railscope_url: 'https://railscope.example.com/', railscope_docs: 'https://wiki.example.com'}
    input_series:
      - {series: 'railscope_incident_active{job="pod",instance="a:19804",id="s",kind="nic_pause_storm",device="gpu07",port="eth3",role="host",rail="3",plane="0",peer_device="leaf04",peer_port="swp7",jobs="4105,4106",owner="host",impact="stall",planned="false"}', values: 1}
      - {series: 'railscope_incident_active{job="pod",instance="b:19804",id="s",kind="nic_pause_storm",device="gpu07",port="eth3",role="host",rail="3",plane="0",peer_device="leaf04",peer_port="swp7",jobs="4105,4106",owner="host",impact="stall",planned="false"}', values: 1}
      - {series: 'railscope_incident_jobs{job="pod",instance="a:19804",id="s"}', values: 2}
      - {series: 'railscope_incident_jobs{job="pod",instance="b:19804",id="s"}', values: 2}
    alert_rule_test:
      - alertname: RailscopeNICPauseStorm
        eval_time: 0m
        exp_alerts:
          - exp_labels: {job: pod, id: s, kind: nic_pause_storm, device: gpu07, port: eth3, role: host, rail: "3", plane: "0", peer_device: leaf04, peer_port: swp7, jobs: "4105,4106", owner: host, impact: stall, planned: "false", severity: page}
            exp_annotations:
              summary: "nic_pause_storm at gpu07 eth3 (cabled to leaf04 swp7), rail 3, plane 0. Jobs: 4105,4106. The host team's to fix."
              description: A NIC pauses its switch port without end, and the pause spreads to other jobs. Shut the switch port to release the fabric.
              link: https://railscope.example.com/#/incident/s
              runbook_url: https://wiki.example.com/runbooks.md#railscopenicpausestorm

  - name: severity follows harm to jobs
    input_series:
      - {series: 'railscope_job_info{job="pod",job_id="4105"}', values: 1x6}
      - {series: 'railscope_incident_active{job="pod",id="stall",kind="link_down",impact="stall",planned="false"}', values: 1x6}
      - {series: 'railscope_incident_jobs{job="pod",id="stall"}', values: 1x6}
      - {series: 'railscope_incident_start_time_seconds{job="pod",id="stall"}', values: 0x6}
      - {series: 'railscope_incident_active{job="pod",id="stall-of-no-job",kind="link_down",impact="stall",planned="false"}', values: 1x6}
      - {series: 'railscope_incident_jobs{job="pod",id="stall-of-no-job"}', values: 0x6}
      - {series: 'railscope_incident_victims{job="pod",id="stall-of-no-job"}', values: 9x6}
      - {series: 'railscope_incident_start_time_seconds{job="pod",id="stall-of-no-job"}', values: 0x6}
      - {series: 'railscope_incident_active{job="pod",id="redundant-uplink",kind="link_down",impact="redundancy",planned="false"}', values: 1x6}
      - {series: 'railscope_incident_jobs{job="pod",id="redundant-uplink"}', values: 2x6}
      - {series: 'railscope_incident_start_time_seconds{job="pod",id="redundant-uplink"}', values: 0x6}
      - {series: 'railscope_incident_active{job="pod",id="planned-stall",kind="link_down",impact="stall",planned="true"}', values: 1x6}
      - {series: 'railscope_incident_jobs{job="pod",id="planned-stall"}', values: 1x6}
      - {series: 'railscope_incident_start_time_seconds{job="pod",id="planned-stall"}', values: 0x6}
      - {series: 'railscope_incident_active{job="pod",id="plane",kind="plane_down",impact="slowdown",planned="false"}', values: 1x6}
      - {series: 'railscope_incident_jobs{job="pod",id="plane"}', values: 1x6}
      - {series: 'railscope_incident_start_time_seconds{job="pod",id="plane"}', values: 0x6}
      - {series: 'railscope_incident_active{job="pod",id="planned-plane",kind="plane_down",impact="slowdown",planned="true"}', values: 1x6}
      - {series: 'railscope_incident_jobs{job="pod",id="planned-plane"}', values: 1x6}
      - {series: 'railscope_incident_start_time_seconds{job="pod",id="planned-plane"}', values: 0x6}
      - {series: 'railscope_incident_active{job="pod",id="slowdown",kind="incast",impact="slowdown",planned="false"}', values: 1x6}
      - {series: 'railscope_incident_jobs{job="pod",id="slowdown"}', values: 1x6}
      - {series: 'railscope_incident_start_time_seconds{job="pod",id="slowdown"}', values: 0x6}
      - {series: 'railscope_incident_active{job="pod",id="planned-slowdown",kind="incast",impact="slowdown",planned="true"}', values: 1x6}
      - {series: 'railscope_incident_jobs{job="pod",id="planned-slowdown"}', values: 1x6}
      - {series: 'railscope_incident_start_time_seconds{job="pod",id="planned-slowdown"}', values: 0x6}
      - {series: 'railscope_incident_active{job="no-scheduler",id="victims",kind="pfc_deadlock",impact="stall",planned="false"}', values: 1x6}
      - {series: 'railscope_incident_jobs{job="no-scheduler",id="victims"}', values: 0x6}
      - {series: 'railscope_incident_victims{job="no-scheduler",id="victims"}', values: 9x6}
      - {series: 'railscope_incident_start_time_seconds{job="no-scheduler",id="victims"}', values: 0x6}
      - {series: 'railscope_incident_active{job="no-scheduler",id="no-victims",kind="link_down",impact="stall",planned="false"}', values: 1x6}
      - {series: 'railscope_incident_jobs{job="no-scheduler",id="no-victims"}', values: 0x6}
      - {series: 'railscope_incident_victims{job="no-scheduler",id="no-victims"}', values: 0x6}
      - {series: 'railscope_incident_start_time_seconds{job="no-scheduler",id="no-victims"}', values: 0x6}
    promql_expr_test:
      - expr: count by (id, severity) (ALERTS)
        eval_time: 4m
        exp_samples:
          - {labels: '{id="stall",severity="page"}', value: 1}
          - {labels: '{id="stall-of-no-job",severity="ticket"}', value: 1}
          - {labels: '{id="redundant-uplink",severity="ticket"}', value: 1}
          - {labels: '{id="planned-stall",severity="ticket"}', value: 1}
          - {labels: '{id="plane",severity="page"}', value: 1}
          - {labels: '{id="planned-plane",severity="ticket"}', value: 1}
          - {labels: '{id="slowdown",severity="ticket"}', value: 1}
          - {labels: '{id="planned-slowdown",severity="ticket"}', value: 1}
          - {labels: '{id="victims",severity="page"}', value: 1}
          - {labels: '{id="no-victims",severity="ticket"}', value: 1}
      - expr: count by (id, severity) (ALERTS)
        eval_time: 6m
        exp_samples:
          - {labels: '{id="stall",severity="page"}', value: 1}
          - {labels: '{id="stall-of-no-job",severity="ticket"}', value: 1}
          - {labels: '{id="redundant-uplink",severity="ticket"}', value: 1}
          - {labels: '{id="planned-stall",severity="ticket"}', value: 1}
          - {labels: '{id="plane",severity="page"}', value: 1}
          - {labels: '{id="planned-plane",severity="ticket"}', value: 1}
          - {labels: '{id="slowdown",severity="page"}', value: 1}
          - {labels: '{id="planned-slowdown",severity="ticket"}', value: 1}
          - {labels: '{id="victims",severity="page"}', value: 1}
          - {labels: '{id="no-victims",severity="ticket"}', value: 1}
