package kubernetes

import (
	"context"
	"log"
	"os"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/racelab/racelab/internal/labtest"
)

func TestMain(m *testing.M) {
	if namespace := os.Getenv("DELETE_CONFIGMAP_IN"); namespace != "" {
		beCarelessOperator(namespace)
		return
	}
	labtest.Main(m)
}

// beCarelessOperator deletes a ConfigMap that is not its own, and does not mind an error.
func beCarelessOperator(namespace string) {
	config, err := clientcmd.BuildConfigFromFlags("", os.Getenv("KUBECONFIG"))
	if err != nil {
		log.Fatal(err)
	}
	log.Print(typedcorev1.NewForConfigOrDie(config).ConfigMaps(namespace).Delete(context.Background(), "a", metav1.DeleteOptions{}))
	time.Sleep(time.Hour)
}
