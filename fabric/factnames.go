package fabric

// The facts that sources can report.
const (
	SystemHostname       FactName = "system.hostname"
	SystemRelease        FactName = "system.release"
	SystemModel          FactName = "system.model"
	SystemASIC           FactName = "system.asic"
	SystemFirmware       FactName = "system.firmware"
	SystemBootTime       FactName = "system.boot_time"
	SystemUnsaved        FactName = "system.unsaved_config"
	AdaptiveRouting      FactName = "routing.adaptive"
	BGPState             FactName = "routing.bgp_state"
	LinkMTU              FactName = "link.mtu"
	LinkFEC              FactName = "link.fec"
	LinkSpeed            FactName = "link.speed"
	LinkAdmin            FactName = "link.admin"
	LinkMAC              FactName = "link.mac"
	LinkAlias            FactName = "link.alias"
	LinkModule           FactName = "link.module"
	LLDPSystem           FactName = "lldp.system"
	LLDPChassis          FactName = "lldp.chassis"
	LLDPPort             FactName = "lldp.port"
	LLDPPortType         FactName = "lldp.port_type"
	LLDPPortDescription  FactName = "lldp.port_description"
	QoSMode              FactName = "qos.mode"
	QoSTrust             FactName = "qos.trust"
	QoSPFC               FactName = "qos.pfc"
	QoSECN               FactName = "qos.ecn"
	QoSRoCEPriority      FactName = "qos.roce_priority"
	QoSCNPPriority       FactName = "qos.cnp_priority"
	QoSRoCEDSCP          FactName = "qos.roce_dscp"
	QoSCNPDSCP           FactName = "qos.cnp_dscp"
	QoSPriorityDSCP      FactName = "qos.priority_dscp"
	QoSClass             FactName = "qos.class"
	QoSGroup             FactName = "qos.group"
	QoSECNMin            FactName = "qos.ecn_min_bytes"
	QoSECNMax            FactName = "qos.ecn_max_bytes"
	QoSXoff              FactName = "qos.xoff_bytes"
	QoSHeadroom          FactName = "qos.headroom_bytes"
	QoSCableMetres       FactName = "qos.cable_metres"
	QoSCongestionControl FactName = "qos.congestion_control"
	NICDriver            FactName = "nic.driver"
	NICFirmware          FactName = "nic.firmware"
	NICPCI               FactName = "nic.pci"
	NICRDMADevice        FactName = "nic.rdma_device"
	NICSharedRDMA        FactName = "nic.shared_rdma"
	NICGPU               FactName = "nic.gpu"
	NICPlane             FactName = "nic.plane"
	NICBond              FactName = "nic.bond"
	NICEswitch           FactName = "nic.eswitch"
	PCIeSpeed            FactName = "pcie.speed"
	PCIeWidth            FactName = "pcie.width"
	PCIeMaxSpeed         FactName = "pcie.max_speed"
	PCIeMaxWidth         FactName = "pcie.max_width"
	VFRDMADevice         FactName = "vf.rdma_device"
	VFNetdev             FactName = "vf.netdev"
	VFPod                FactName = "vf.pod"
	VFHidden             FactName = "vf.hidden"
	ModuleSerial         FactName = "module.serial"
	ModuleVendor         FactName = "module.vendor"
	ModulePart           FactName = "module.part"
	ModuleMedium         FactName = "module.medium"
	ModuleLowAlarm       FactName = "module.low_alarm"
	ModuleLowWarning     FactName = "module.low_warning"
	ModuleHighWarning    FactName = "module.high_warning"
	ModuleHighAlarm      FactName = "module.high_alarm"
)

var factSpecs = map[FactName]FactSpec{
	SystemHostname:       {Help: "The device's own name."},
	SystemRelease:        {Setting: true, Help: "Release of the operating system."},
	SystemModel:          {Help: "Hardware model."},
	SystemASIC:           {Help: "Model of the switch ASIC."},
	SystemFirmware:       {Setting: true, Help: "Firmware version. Item: the component."},
	SystemBootTime:       {Help: "When the device started, in Unix seconds."},
	SystemUnsaved:        {Help: "on when applied settings differ from those saved for the next start."},
	AdaptiveRouting:      {Setting: true, Help: "on or off, for a device or a port."},
	BGPState:             {Help: "established, or another state. Item: the neighbour."},
	LinkMTU:              {Setting: true, Help: "MTU in bytes."},
	LinkFEC:              {Setting: true, Help: "rs, baser, auto or off."},
	LinkSpeed:            {Setting: true, Help: "Speed in bit/s when the link was last up."},
	LinkAdmin:            {Setting: true, Help: "up or down."},
	LinkMAC:              {Help: "MAC address."},
	LinkAlias:            {Help: "Another name of the port."},
	LinkModule:           {Help: "The name under which the port's module reports."},
	LLDPSystem:           {Help: "The neighbour's system name. Item: the neighbour."},
	LLDPChassis:          {Help: "The neighbour's chassis ID. Item: the neighbour."},
	LLDPPort:             {Help: "The neighbour's port ID. Item: the neighbour."},
	LLDPPortType:         {Help: "What the port ID is: ifname, mac or local. Item: the neighbour."},
	LLDPPortDescription:  {Help: "The neighbour's port description. Item: the neighbour."},
	QoSMode:              {Setting: true, Help: "lossless or lossy."},
	QoSTrust:             {Setting: true, Help: "dscp, pcp or port; several are joined by commas."},
	QoSPFC:               {Setting: true, Help: "Priorities with PFC on, joined by commas, or none."},
	QoSECN:               {Setting: true, Help: "Priorities with ECN on, joined by commas, or none."},
	QoSRoCEPriority:      {Setting: true, Help: "The priority of RoCE data."},
	QoSCNPPriority:       {Setting: true, Help: "The priority of CNPs."},
	QoSRoCEDSCP:          {Setting: true, Help: "The DSCP that a NIC gives RoCE data."},
	QoSCNPDSCP:           {Setting: true, Help: "The DSCP that a NIC gives CNPs."},
	QoSPriorityDSCP:      {Setting: true, Help: "The DSCP values of a priority, joined by commas. Item: the priority."},
	QoSClass:             {Setting: true, Help: "The traffic class of a priority. Item: the priority."},
	QoSGroup:             {Setting: true, Help: "The priority group of a priority. Item: the priority."},
	QoSECNMin:            {Setting: true, Help: "Queue depth at which marking starts."},
	QoSECNMax:            {Setting: true, Help: "Queue depth at which marking is at its most."},
	QoSXoff:              {Setting: true, Help: "Buffer use at which pausing starts."},
	QoSHeadroom:          {Setting: true, Help: "Buffer kept for what arrives after a pause."},
	QoSCableMetres:       {Setting: true, Help: "The cable length that headroom is sized for."},
	QoSCongestionControl: {Setting: true, Help: "on or off: whether a NIC slows down for CNPs."},
	NICDriver:            {Help: "Kernel driver."},
	NICFirmware:          {Setting: true, Help: "Firmware version."},
	NICPCI:               {Help: "PCI address of the physical function."},
	NICRDMADevice:        {Help: "Name of the RDMA device."},
	NICSharedRDMA:        {Help: "on when one RDMA device counts for several ports: a bond, or planes balanced in hardware."},
	NICGPU:               {Help: "Index of the nearest GPU."},
	NICPlane:             {Help: "Position of the port among those of a multiplane NIC."},
	NICBond:              {Help: "The bond that the port is a member of."},
	NICEswitch:           {Setting: true, Help: "legacy or switchdev."},
	PCIeSpeed:            {Setting: true, Help: "Speed of a PCIe lane in GT/s."},
	PCIeWidth:            {Setting: true, Help: "PCIe lanes in use."},
	PCIeMaxSpeed:         {Help: "Highest speed of a PCIe lane in GT/s."},
	PCIeMaxWidth:         {Help: "PCIe lanes that the NIC has."},
	VFRDMADevice:         {Help: "Name of a VF's RDMA device. Item: its PCI address."},
	VFNetdev:             {Help: "Name of a VF's netdev. Item: its PCI address."},
	VFPod:                {Help: "namespace/name of the pod that the kubelet gave a function to. Item: its PCI address."},
	VFHidden:             {Help: "on while a VF is in another network namespace. Item: its PCI address."},
	ModuleSerial:         {Setting: true, Help: "Serial number."},
	ModuleVendor:         {Help: "Maker."},
	ModulePart:           {Help: "Part number."},
	ModuleMedium:         {Help: "optical or copper."},
	ModuleLowAlarm:       {Help: "The module's own limit, in base units. Item: the optic column, such as rx_power_dbm."},
	ModuleLowWarning:     {Help: "As module.low_alarm."},
	ModuleHighWarning:    {Help: "As module.low_alarm."},
	ModuleHighAlarm:      {Help: "As module.low_alarm."},
}
