// Command webhook starts cert-manager's own webhook server, with upstream's flags.
// Upstream's main package is in a module that has no published version.
package main

import (
	"log"

	"github.com/spf13/pflag"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/cert-manager/cert-manager/internal/webhook"
	"github.com/cert-manager/cert-manager/pkg/logs"
	"github.com/cert-manager/cert-manager/pkg/webhook/options"
)

func main() {
	config, err := options.NewWebhookConfiguration()
	if err != nil {
		log.Fatal(err)
	}
	options.AddConfigFlags(pflag.CommandLine, config)
	pflag.Parse()
	logs.InitLogs()
	ctrl.SetLogger(logs.Log)
	server, err := webhook.NewCertManagerWebhookServer(logs.Log, *config)
	if err == nil {
		err = server.Run(logs.NewContext(ctrl.SetupSignalHandler(), logs.Log, "webhook"))
	}
	if err != nil {
		log.Fatal(err)
	}
}
