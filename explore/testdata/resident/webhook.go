package main

import (
	"context"
	"encoding/json"
	"log"
	"net/http"
	"os"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	typedadmissionv1 "k8s.io/client-go/kubernetes/typed/admissionregistration/v1"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/cert"
)

// registerOwnCA fills the Secret, and ends the program once its mount shows that.
func registerOwnCA(ctx context.Context, config *rest.Config, home string) {
	secrets, hooks := typedcorev1.NewForConfigOrDie(config).Secrets(home), typedadmissionv1.NewForConfigOrDie(config).MutatingWebhookConfigurations()
	secret := must(secrets.Get(ctx, "serving", metav1.GetOptions{}))
	if len(secret.Data) == 0 {
		chain, key, err := cert.GenerateSelfSignedCertKey("hooks."+home+".svc", nil, nil)
		secret.Data = must(map[string][]byte{"tls.crt": chain, "tls.key": key}, err)
		must(secrets.Update(ctx, secret, metav1.UpdateOptions{}))
		_ = wait.PollUntilContextCancel(ctx, 20*time.Millisecond, true, func(context.Context) (bool, error) {
			_, err := os.Stat("/certs/tls.key")
			return err == nil, nil
		})
		os.Exit(0)
	}
	configuration := must(hooks.Get(ctx, "resident", metav1.GetOptions{}))
	configuration.Webhooks[0].ClientConfig.CABundle = secret.Data["tls.crt"]
	must(hooks.Update(ctx, configuration, metav1.UpdateOptions{}))
}

func serveWebhook() {
	http.HandleFunc("/mark", func(out http.ResponseWriter, request *http.Request) {
		var review admissionv1.AdmissionReview
		if err := json.NewDecoder(request.Body).Decode(&review); err != nil {
			http.Error(out, err.Error(), http.StatusBadRequest)
			return
		}
		review.Response = &admissionv1.AdmissionResponse{
			UID: review.Request.UID, Allowed: true, PatchType: new(admissionv1.PatchTypeJSONPatch),
			Patch: []byte(`[{"op":"add","path":"/metadata/labels","value":{"mark":"seen"}}]`),
		}
		_ = json.NewEncoder(out).Encode(review)
	})
	log.Fatal(http.ListenAndServeTLS(":9444", "/certs/tls.crt", "/certs/tls.key", nil))
}
