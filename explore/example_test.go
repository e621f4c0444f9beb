package explore_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/racelab/racelab/explore"
)

func ExampleRun() {
	result, err := explore.Run(context.Background(), explore.Options{Config: "racelab.yaml", Out: "racelab-out", Progress: os.Stderr})
	if err != nil {
		log.Fatal(err)
	}
	for _, finding := range result.Findings {
		fmt.Println(finding)
	}
	fmt.Println("passed:", result.Passed())
}

func ExampleReplay() {
	result, err := explore.Replay(context.Background(), "races/lost-service.yaml", explore.Options{Config: "racelab.yaml"})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("fixed:", result.Passed())
}
