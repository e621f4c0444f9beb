package main

import (
	"encoding/json"

	"github.com/spf13/cobra"

	"github.com/racelab/racelab/internal/explore/configschema"
)

func newSchemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "schema",
		Short:   "Print the JSON Schema of racelab.yaml, for editors",
		Example: "  racelab schema > racelab.schema.json",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			out := json.NewEncoder(cmd.OutOrStdout())
			out.SetIndent("", "  ")
			return out.Encode(configschema.Generate())
		},
	}
}
