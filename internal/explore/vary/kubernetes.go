package vary

import (
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Pieces of the examples. Scheduling wishes are preferences where Kubernetes has
// them, and references are optional, so that a pod can still start.
const (
	aSelector    = `{"matchLabels": {"example": "one"}}`
	aRequirement = `{"key": "example", "operator": "NotIn", "values": ["one"]}`
	aNodeTerm    = `{"matchExpressions": [` + aRequirement + `]}`
	aPodTerm     = `{"topologyKey": "kubernetes.io/hostname", "labelSelector": ` + aSelector + `}`
	nodeAffinity = `{"preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 1, "preference": ` + aNodeTerm + `}]}`
	podAffinity  = `{"preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 1, "podAffinityTerm": ` + aPodTerm + `}]}`
	containers   = `"containers": [{"name": "example", "image": "registry.invalid/example:1"}]`
	aClaim       = `{"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}`
	aBackend     = `{"service": {"name": "example", "port": {"number": 8080}}}`
	aWorkload    = `{"selector": ` + aSelector + `, "template": {"metadata": {"labels": {"example": "one"}}, "spec": {` + containers + `}}}`
)

// embeddedTypes is searched in order. The arguments are the marks, the names, the
// free keys, the fixed keys and the examples.
var embeddedTypes = []*embeddedType{
	// Workloads.
	embed[appsv1.DeploymentSpec]("selector template", "", "replicas strategy minReadySeconds", "template", aWorkload),
	embed[appsv1.StatefulSetSpec]("selector template", "", "replicas updateStrategy minReadySeconds", "template", aWorkload),
	embed[batchv1.JobSpec]("template backoffLimit", "", "parallelism backoffLimit suspend", "template",
		`{"template": {"spec": {"restartPolicy": "Never", `+containers+`}}}`),
	embed[appsv1.DeploymentStrategy]("type rollingUpdate", "", "", "", `{"type": "RollingUpdate"},
		{"type": "RollingUpdate", "rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}}, {"type": "RollingUpdate", "rollingUpdate": {"partition": 0}}`),
	embed[corev1.PodTemplateSpec]("metadata spec", "pod template", "metadata", "spec", `{"spec": {`+containers+`}}, {"spec": `+aClaim+`}`),
	embed[metav1.ObjectMeta]("labels annotations", "metadata", "labels annotations", "", `{"labels": {"example": "one"}}`),
	embed[corev1.PodSpec]("containers", "pod spec", `affinity automountServiceAccountToken dnsConfig dnsPolicy enableServiceLinks hostAliases
		imagePullSecrets initContainers nodeSelector priorityClassName securityContext serviceAccountName terminationGracePeriodSeconds
		tolerations topologySpreadConstraints volumes`, "containers", `{`+containers+`}`),
	embed[corev1.EphemeralContainer]("name image targetContainerName", "", "", "", ""),
	embed[corev1.Container]("name image env", "container,sidecar", `args command env envFrom imagePullPolicy ports resources securityContext
		terminationMessagePolicy volumeMounts workingDir`, "image livenessProbe readinessProbe startupProbe lifecycle",
		`{"name": "extra", "image": "registry.invalid/example:1"}, {"name": "other", "image": "registry.invalid/example:2"}`),

	// Containers.
	embed[corev1.ResourceRequirements]("limits requests", "resource", "limits requests", "",
		`{"requests": {"cpu": "100m", "memory": "128Mi"}}, {"limits": {"cpu": "500m", "memory": "512Mi"}}`),
	embed[corev1.EnvVar]("name valueFrom", "env,env var", "", "value", `{"name": "EXAMPLE", "value": "one"},
		{"name": "OTHER", "valueFrom": {"fieldRef": {"apiVersion": "v1", "fieldPath": "metadata.name"}}}, {"name": "OTHER", "value": "two"}`),
	embed[corev1.EnvVarSource]("fieldRef secretKeyRef", "value from", "", "", `{"fieldRef": {"apiVersion": "v1", "fieldPath": "metadata.name"}}`),
	embed[corev1.EnvFromSource]("configMapRef secretRef prefix", "env from", "", "",
		`{"configMapRef": {"name": "example", "optional": true}}, {"secretRef": {"name": "example", "optional": true}}`),
	embed[corev1.ContainerPort]("containerPort", "", "protocol", "containerPort",
		`{"name": "example", "containerPort": 8090, "protocol": "TCP"}, {"name": "other", "containerPort": 8091, "protocol": "TCP"}`),
	embed[corev1.Probe]("httpGet periodSeconds", "probe", "initialDelaySeconds periodSeconds timeoutSeconds failureThreshold", "",
		`{"tcpSocket": {"port": 8080}}, {"httpGet": {"path": "/example", "port": 8080}}`),
	embed[corev1.Lifecycle]("postStart preStop", "lifecycle", "", "", `{"preStop": {"exec": {"command": ["true"]}}}`),
	embed[corev1.SecurityContext]("runAsUser capabilities", "security context",
		"allowPrivilegeEscalation capabilities readOnlyRootFilesystem runAsGroup runAsNonRoot runAsUser seccompProfile", "", `{"runAsUser": 1000}`),
	embed[corev1.PodSecurityContext]("runAsUser fsGroup", "security context",
		"fsGroup fsGroupChangePolicy runAsGroup runAsNonRoot runAsUser seccompProfile supplementalGroups", "", `{"fsGroup": 1000}`),
	embed[corev1.Capabilities]("add drop", "capabilities", "", "", `{"drop": ["ALL"]}, {"add": ["NET_BIND_SERVICE"]}`),
	embed[corev1.SeccompProfile]("type localhostProfile", "seccomp profile", "", "", `{"type": "RuntimeDefault"}, {"type": "Unconfined"}`),

	// Scheduling.
	embed[corev1.Toleration]("key operator effect", "toleration", "", "", `{"key": "example", "operator": "Exists", "effect": "NoSchedule"},
		{"key": "other", "operator": "Equal", "value": "one", "effect": "NoExecute", "tolerationSeconds": 60}`),
	embed[corev1.Affinity]("nodeAffinity podAntiAffinity", "affinity", "", "",
		`{"nodeAffinity": `+nodeAffinity+`}, {"podAntiAffinity": `+podAffinity+`}, {"podAffinity": `+podAffinity+`}`),
	// A PodAffinity has the same keys. The schema picks the example.
	embed[corev1.NodeAffinity]("preferredDuringSchedulingIgnoredDuringExecution", "", "", "", nodeAffinity+`, `+podAffinity),
	embed[corev1.NodeSelector]("nodeSelectorTerms", "", "", "", `{"nodeSelectorTerms": [`+aNodeTerm+`]}`),
	embed[corev1.NodeSelectorTerm]("matchExpressions matchFields", "", "", "", aNodeTerm),
	embed[corev1.TopologySpreadConstraint]("maxSkew topologyKey", "spread constraint", "", "",
		`{"maxSkew": 1, "topologyKey": "kubernetes.io/hostname", "whenUnsatisfiable": "ScheduleAnyway", "labelSelector": `+aSelector+`},
		{"maxSkew": 2, "topologyKey": "topology.kubernetes.io/zone", "whenUnsatisfiable": "ScheduleAnyway", "labelSelector": `+aSelector+`}`),
	embed[corev1.PodAffinityTerm]("topologyKey labelSelector", "", "", "", aPodTerm),
	embed[metav1.LabelSelector]("matchLabels", "", "matchLabels matchExpressions", "", aSelector),
	embed[metav1.LabelSelectorRequirement]("key operator values", "match expression", "", "", aRequirement+`, {"key": "other", "operator": "DoesNotExist"}`),

	// Storage. A mount has no example, since it must name a volume.
	embed[corev1.VolumeSource]("emptyDir persistentVolumeClaim", "", "", "", `{"emptyDir": {}}, {"emptyDir": {"medium": "Memory"}}`),
	embed[corev1.Volume]("name emptyDir", "volume", "", "", `{"name": "example", "emptyDir": {}},
		{"name": "other", "configMap": {"name": "example", "optional": true}}`),
	embed[corev1.VolumeMount]("name mountPath", "volume mount", "readOnly", "mountPath", ""),
	embed[corev1.VolumeDevice]("name devicePath", "", "", "", ""),
	embed[corev1.EmptyDirVolumeSource]("medium sizeLimit", "empty dir", "sizeLimit", "", `{}, {"medium": "Memory"}`),
	embed[corev1.HostPathVolumeSource]("path type", "host path", "", "path", `{"path": "/example"}`),
	embed[corev1.PersistentVolumeClaim]("metadata spec status", "claim template", "", "spec",
		`{"metadata": {"name": "example"}, "spec": `+aClaim+`}, {"spec": `+aClaim+`}`),
	embed[corev1.PersistentVolumeClaimSpec]("accessModes resources", "", "storageClassName", "accessModes", aClaim+`,
		{"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "2Gi"}}}`),

	// Networks. An address here is for a pod's files, and the operator does not dial it.
	embed[corev1.ServiceSpec]("ports selector type", "service spec", "sessionAffinity publishNotReadyAddresses", "ports",
		`{"ports": [{"name": "example", "port": 8090}]}, {"type": "NodePort", "ports": [{"name": "example", "port": 8090}]}`),
	embed[corev1.ServicePort]("port targetPort", "", "protocol", "port targetPort",
		`{"name": "example", "port": 8090, "protocol": "TCP"}, {"name": "other", "port": 8091, "protocol": "TCP"}`),
	embed[corev1.HostAlias]("ip hostnames", "host alias", "", "", `{"ip": "192.0.2.1", "hostnames": ["example.invalid"]}`),
	embed[corev1.PodDNSConfig]("nameservers searches", "dns config", "", "", `{"options": [{"name": "ndots", "value": "2"}]}, {"searches": ["example.invalid"]}`),
	embed[networkingv1.IngressSpec]("defaultBackend rules", "", "ingressClassName", "", `{"defaultBackend": `+aBackend+`}`),
	embed[networkingv1.IngressBackend]("service resource", "", "", "", aBackend),
	embed[networkingv1.NetworkPolicyPeer]("ipBlock podSelector", "", "", "", `{"podSelector": `+aSelector+`}, {"ipBlock": {"cidr": "192.0.2.0/24"}}`),
	embed[networkingv1.NetworkPolicyPort]("port endPort", "", "", "", `{"port": 8090, "protocol": "TCP"}`),

	// Others.
	embed[rbacv1.PolicyRule]("verbs apiGroups", "", "", "", `{"apiGroups": [""], "resources": ["configmaps"], "verbs": ["get"]}`),
	embed[autoscalingv2.MetricSpec]("type resource pods", "", "", "",
		`{"type": "Resource", "resource": {"name": "cpu", "target": {"type": "Utilization", "averageUtilization": 80}}}`),
	embed[autoscalingv2.HPAScalingRules]("policies stabilizationWindowSeconds", "", "", "",
		`{"selectPolicy": "Max", "policies": [{"type": "Pods", "value": 1, "periodSeconds": 60}]}`),
}
