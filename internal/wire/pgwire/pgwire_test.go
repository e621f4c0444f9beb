package pgwire_test

import (
	"bytes"
	"encoding/json"
	"io"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/jackc/pgx/v5/pgtype"
	. "github.com/onsi/gomega"
	"pgregory.net/rapid"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/wire/pgwire"
)

func encode(messages ...pgproto3.Message) (data []byte) {
	for _, message := range messages {
		data, _ = message.Encode(data)
	}
	return data
}

func describe(sql string) string {
	call := pgwire.NewSession().FromClient(encode(&pgproto3.Query{String: sql})).Call
	return strings.TrimSpace(call.Verb+" "+call.Kind) + map[bool]string{true: ", commits"}[call.Commits]
}

func TestStatementsAreClassified(t *testing.T) {
	for sql, want := range map[string]string{
		"-- ping": "ping",
		`/* delete */ Insert INTO public."My Items" VALUES (1)`:                              "insert My Items, commits",
		"UPDATE ONLY app.items SET a = (SELECT 1 FROM other)":                                "update app.items, commits",
		"SELECT * FROM items FOR UPDATE":                                                     "select items",
		"WITH a AS (SELECT 1 FROM items FOR NO KEY UPDATE) SELECT 1":                         "select items",
		"WITH a AS (SELECT 1 FROM other) DELETE FROM items":                                  "delete items, commits",
		"CREATE TABLE IF NOT EXISTS items (a int)":                                           "create items, commits",
		"/* /* nested */ DELETE FROM other; */ SELECT FROM items":                            "select items",
		"CREATE FUNCTION f() RETURNS int BEGIN ATOMIC SELECT CASE WHEN true THEN 1 END; END": "create, commits",
		"COPY items TO STDOUT":                                                               "copy items",
		"COPY items FROM STDIN":                                                              "copy items, commits",
		"BEGIN; DELETE FROM items":                                                           "begin",
		"START TRANSACTION; DELETE FROM items; END":                                          "commit items, commits",
		"BEGIN; DELETE FROM items; ROLLBACK TO a; COMMIT":                                    "commit items, commits",
		"BEGIN; DELETE FROM items; ABORT; COMMIT":                                            "begin",
	} {
		NewWithT(t).Expect(describe(sql)).To(Equal(want), sql)
	}
}

func TestQuotedTextIsNeverReadAsSQL(t *testing.T) {
	pieces := rapid.SliceOf(rapid.SampledFrom([]string{"; DELETE FROM other;", "'", `"`, `\`, "$$", "--", "\n", "/ *", "é", "e"}))
	quotings := []func(string) string{
		func(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" },
		func(text string) string { return "E'" + strings.NewReplacer("'", `\'`, `\`, `\\`).Replace(text) + "'" },
		func(text string) string { return `1 AS "a` + strings.ReplaceAll(text, `"`, `""`) + `"` },
		func(text string) string { return "$q$" + text + "$q$" },
		func(text string) string { return "1 /* " + text + " */" },
	}
	rapid.Check(t, func(t *rapid.T) {
		quoted := quotings[rapid.IntRange(0, len(quotings)-1).Draw(t, "quoting")](strings.Join(pieces.Draw(t, "pieces"), ""))
		NewWithT(t).Expect(describe("SELECT " + quoted + " FROM items")).To(Equal("select items"))
	})
}

func TestImpossibleLengthsAreRefused(t *testing.T) {
	for _, head := range []string{"Q\x00\x00\x00\x03", "Q\x7f\xff\xff\xff"} {
		_, err := pgwire.ReadFrame(strings.NewReader(head))
		NewWithT(t).Expect(err).To(MatchError(ContainSubstring("claims a length")))
	}
}

func frames(t *testing.T, data []byte) (all []pgwire.Frame) {
	for reader := bytes.NewReader(data); ; {
		frame, err := pgwire.ReadFrame(reader)
		if err != nil {
			return all
		}
		if all = append(all, frame); !bytes.HasPrefix(data, frame) {
			t.Fatalf("the frame %q is not what was sent", frame)
		}
		data = data[len(frame):]
	}
}

func FuzzSession(f *testing.F) {
	ready := &pgproto3.ReadyForQuery{TxStatus: 'I'}
	f.Add(encode(&pgproto3.Query{String: "BEGIN; WITH a AS (DELETE FROM t) SELECT $$;$$; COMMIT"}), encode(&pgproto3.ErrorResponse{Code: "1"}, ready))
	for _, oid := range []uint32{pgtype.Int8OID, pgtype.NumericOID, pgtype.JSONBOID, pgtype.InetOID, pgtype.Int4multirangeOID} {
		value := [][]byte{{0, 0, 0, 0, 0, 0, 0, 1}}
		f.Add(encode(
			&pgproto3.Parse{Query: "INSERT INTO t VALUES ($1) RETURNING a", ParameterOIDs: []uint32{oid}},
			&pgproto3.Bind{Parameters: value, ParameterFormatCodes: []int16{1}, ResultFormatCodes: []int16{1}},
			&pgproto3.Describe{ObjectType: 'P'}, &pgproto3.Execute{}, &pgproto3.Sync{},
		), encode(
			&pgproto3.RowDescription{Fields: []pgproto3.FieldDescription{{Name: []byte("a"), DataTypeOID: oid}}},
			&pgproto3.DataRow{Values: value}, &pgproto3.CommandComplete{CommandTag: []byte("INSERT 0 1")}, ready,
		))
	}
	f.Fuzz(func(t *testing.T, fromClient, fromServer []byte) {
		_, _ = pgwire.ReadStartup(struct {
			io.Reader
			io.Writer
		}{bytes.NewReader(fromClient), io.Discard}, nil)

		session, open := pgwire.NewSession(), map[*pgwire.Execution]bool{}
		for _, frame := range frames(t, fromClient) {
			if e := session.FromClient(frame); e != nil {
				open[e] = true
			}
		}
		for _, frame := range frames(t, fromServer) {
			for _, e := range session.FromServer(frame).Ended {
				if !open[e] || e.Result.Outcome == "" || e.Result.Outcome == history.Failed && e.Result.Committed {
					t.Fatalf("%+v ended twice, or with no sound outcome", e)
				}
				if _, err := json.Marshal([]any{e.Call, e.Result}); err != nil {
					t.Fatal(err)
				}
				delete(open, e)
			}
		}
	})
}
